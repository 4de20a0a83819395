"""The speed limit, from the signs that the Mobileye holds to be in force."""

from typing import Literal, TypeAlias

from edge_app.core.samples import Sign, SpeedLimit
from edge_app.core.units import KMH_PER_MPH, SECOND_NS
from edge_app.sensors.mobileye_frames import Signals

SignUnit: TypeAlias = Literal["kmh", "mph"]

KMH_PER_UNIT = {"kmh": 1.0, "mph": KMH_PER_MPH}
LIMIT_TTL_NS = 3 * SECOND_NS
NOT_A_SIGN = (254, 255)
UNCONDITIONAL = (0, 255)
# The number on the sign, by its code. Code 0 is a limit of 10, not an empty slot.
FIXED_LIMITS = {code: 10 * (code + 1) for code in range(14)}
FIXED_LIMITS |= {100 + step: 10 * step + 5 for step in range(15)}
ELECTRONIC_LIMITS = {28 + step: 10 * (step + 1) for step in range(14)}
ELECTRONIC_LIMITS |= {115 + step: 10 * step + 5 for step in range(15)}


def limit_in_force(signals: Signals, unit: SignUnit, t_ns: int) -> SpeedLimit:
    """A gantry overrules a fixed sign. A plate such as "when wet" or "lorries" cannot be judged."""
    codes = [
        signals[f"code_{n}"] for n in range(4) if signals[f"supplement_code_{n}"] in UNCONDITIONAL
    ]
    for limits in (ELECTRONIC_LIMITS, FIXED_LIMITS):
        if numbers := [limits[code] for code in codes if code in limits]:
            return SpeedLimit(t_ns, "mobileye", min(numbers) * KMH_PER_UNIT[unit], LIMIT_TTL_NS)
    return SpeedLimit(t_ns, "mobileye", None, LIMIT_TTL_NS)


def passed_sign(signals: Signals, t_ns: int) -> Sign | None:
    if signals["code"] in NOT_A_SIGN:
        return None
    return Sign(
        t_ns,
        signals["code"],
        signals["supplement_code"],
        signals["filter_code"],
        signals["ahead_m"],
        -signals["right_m"],
        signals["up_m"],
    )
