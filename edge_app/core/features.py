"""What the CNN sees of a segment, in training and on the unit: signals, never the rules' flags."""

from collections.abc import Sequence
from math import isfinite
from struct import Struct
from typing import NamedTuple

from edge_app.core.outputs import Row
from edge_app.core.settings import MAX_SEGMENT_S
from edge_app.core.zones import time_headway_s

WINDOW_STEPS = MAX_SEGMENT_S
FULL = 127  # The core writes the model's int8 input itself, so training sees the very same bytes.
HOLD_S = 4  # An older reading says too little about the present.


class Scale(NamedTuple):
    """Maps a signal into int8: 0 at `centre`, and half of FULL at `width` either side of it.

    A straight line over a sensor's whole range would leave int8 too coarse where the label
    changes. This curve is steepest there and never overflows. The centres are fixed, not read from
    the config, so that a model's inputs mean the same on every unit.
    """

    name: str
    centre: float
    width: float


SCALES = (
    Scale("speed_kmh", 60.0, 60.0),
    Scale("low_speed_kmh", 15.0, 4.0),
    Scale("over_limit_kmh", 0.0, 3.0),
    Scale("accel_mps2", 3.5, 1.5),
    Scale("decel_mps2", 5.5, 1.5),
    Scale("gap_m", 20.0, 20.0),
    Scale("headway_s", 1.0, 0.3),
    Scale("headway_change_s", 0.0, 0.2),
    Scale("steering_abs_z", 1.0, 0.4),
)
# An unknown signal reads 0, as does one at its centre. These tell the two apart. A "fresh" mask
# fades while a silent sensor's last reading is held.
MASKS = (
    "present",
    "speed_fresh",
    "gap_fresh",
    "limit_known",
    "accel_known",
    "target_seen",
    "headway_known",
    "steering_known",
)
CHANNELS = len(MASKS) + len(SCALES)
_STEP = Struct(f"{CHANNELS}b")
_FRESHNESS = (FULL, *(FULL * (HOLD_S - age_s) // (2 * HOLD_S) + 8 for age_s in range(HOLD_S)), 0)


def scaled(values: Sequence[float | None], scales: Sequence[Scale]) -> list[int]:
    return [
        0 if value is None else round(FULL * (off := value - centre) / (abs(off) + width))
        for value, (_, centre, width) in zip(values, scales, strict=True)
    ]


def known(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None


def segment_window(steps: Sequence[bytes]) -> bytes:
    """WINDOW_STEPS x CHANNELS values. The newest second is the last step."""
    return b"".join(steps).rjust(WINDOW_STEPS * CHANNELS, b"\0")


class RowEncoder:
    """Turns each second into a step, carrying speed and gap through a short drop-out."""

    def __init__(self) -> None:
        self._speed_kmh: float | None = None
        self._gap_m: float | None = None
        self._headway_s: float | None = None
        self._headway_change_s: float | None = None
        self._speed_age_s = self._gap_age_s = HOLD_S + 1

    @property
    def has_speed(self) -> bool:
        return self._speed_kmh is not None

    def step(self, row: Row) -> bytes:
        self._hold(row)
        speed, gap, limit = self._speed_kmh, self._gap_m, known(row.speed_limit_kmh)
        accel, z = known(row.accel_mps2), known(row.steering_z)
        headway, before = known(time_headway_s(gap, speed)), self._headway_s
        if headway is None or before is None:
            self._headway_change_s = None
        elif not self._gap_age_s:
            self._headway_change_s = headway - before
        self._headway_s = headway
        over_limit = None if speed is None or limit is None else speed - limit
        decel, abs_z = None if accel is None else -accel, None if z is None else abs(z)
        change = self._headway_change_s
        return _STEP.pack(
            FULL,
            _FRESHNESS[self._speed_age_s],
            _FRESHNESS[self._gap_age_s],
            0 if over_limit is None else FULL,
            0 if accel is None else FULL,
            0 if gap is None else FULL,
            0 if headway is None else FULL,
            0 if z is None else FULL,
            *scaled((speed, speed, over_limit, accel, decel, gap, headway, change, abs_z), SCALES),
        )

    def _hold(self, row: Row) -> None:
        if (speed_kmh := known(row.speed_kmh)) is not None:
            self._speed_kmh, self._speed_age_s = speed_kmh, 0
        elif self._speed_age_s < HOLD_S:
            self._speed_age_s += 1
        else:
            self._speed_kmh, self._speed_age_s = None, HOLD_S + 1
        # A gap that is not a number is a blind sensor, not an empty road.
        if row.gap_valid and known(row.gap_m) == row.gap_m:
            self._gap_m, self._gap_age_s = row.gap_m, 0
        elif self._gap_age_s < HOLD_S:
            self._gap_age_s += 1
        else:
            self._gap_m, self._gap_age_s = None, HOLD_S + 1
