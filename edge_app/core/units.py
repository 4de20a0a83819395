"""Unit conversions."""

SECOND_NS = 1_000_000_000
MILLISECOND_NS = 1_000_000
DAY_S = 86_400
KMH_PER_MPS = 3.6
KMH_PER_MPH = 1.609344
GRAVITY_MPS2 = 9.80665


def to_ns(seconds: float) -> int:
    return round(seconds * SECOND_NS)
