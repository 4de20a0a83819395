"""What the CNN sees of a segment, in training and on the unit: signals, never the rules' flags."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

from edge_app.core.outputs import Row
from edge_app.core.settings import MAX_SEGMENT_S

WINDOW_STEPS = MAX_SEGMENT_S


class Scale(NamedTuple):
    """Maps a signal into -1..1: 0 at `centre`, and +-0.5 at `width` either side of it.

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
    Scale("steering_abs_z", 1.0, 0.4),
)
# An unknown signal reads 0, as does one at its centre. These tell the two apart.
MASKS = (
    "present",
    "speed_known",
    "limit_known",
    "accel_known",
    "gap_known",
    "target_seen",
    "headway_known",
    "steering_known",
)
CHANNELS = len(MASKS) + len(SCALES)

# A model is refused unless its manifest holds exactly this. Raise the version when a change to
# this file alters a value without showing in the tables above.
SCHEMA = {
    "version": 1,
    "steps": WINDOW_STEPS,
    "masks": list(MASKS),
    "signals": [scale._asdict() for scale in SCALES],
}


def window(rows: Sequence[Row]) -> list[float]:
    """WINDOW_STEPS x CHANNELS values, flat, each within -1..1. The newest row is the last step."""
    rows = rows[-WINDOW_STEPS:]
    values = [0.0] * (CHANNELS * (WINDOW_STEPS - len(rows)))
    for row in rows:
        values += _step(row)
    return values


def _step(row: Row) -> list[float]:
    speed, limit = _known(row.speed_kmh), _known(row.speed_limit_kmh)
    accel, z = _known(row.accel_mps2), _known(row.steering_z)
    gap, headway = _known(row.gap_m), _known(row.headway_s)
    over_limit = None if speed is None or limit is None else speed - limit
    values = [
        1.0,
        0.0 if speed is None else 1.0,
        0.0 if over_limit is None else 1.0,
        0.0 if accel is None else 1.0,
        # A gap that is not a number is a blind sensor, not an empty road.
        1.0 if row.gap_valid and gap == row.gap_m else 0.0,
        0.0 if gap is None else 1.0,
        0.0 if headway is None else 1.0,
        0.0 if z is None else 1.0,
    ]
    decel = None if accel is None else -accel
    signals = (speed, speed, over_limit, accel, decel, gap, headway, None if z is None else abs(z))
    for signal, (_, centre, width) in zip(signals, SCALES, strict=True):
        values.append(0.0 if signal is None else (signal - centre) / (abs(signal - centre) + width))
    return values


def _known(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None
