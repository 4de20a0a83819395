"""The paper's examples: segments of rows, five inputs a row, one label a segment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from edge_app.core.outputs import Row
from edge_app.core.rules import is_segment_aggressive
from fleet_app.studies.drives import LabelledDrive
from fleet_app.studies.metrics import Labels
from fleet_app.studies.scaling import Floats, MinMax

INPUTS = ("speed_kmh", "acceleration_mps2", "deceleration_mps2", "gap_m", "steering_rate_dps")


@dataclass(frozen=True)
class Segments:
    inputs: Floats  # By segment, second and input. Only a gap can be NaN.
    aggressive: Labels
    groups: list[str]
    left_out: int


def cut_segments(drives: Iterable[LabelledDrive], segment_s: int) -> Segments:
    """End to end within each drive, so that no second is in two segments."""
    inputs, labels, groups = [], [], []
    left_out = 0
    for drive in drives:
        for start in range(0, len(drive.rows) - segment_s + 1, segment_s):
            rows = drive.rows[start : start + segment_s]
            if any(row.speed_kmh is None for row in rows):
                left_out += 1
                continue
            inputs.append([_inputs(row) for row in rows])
            labels.append(is_segment_aggressive(row.aggressive for row in rows))
            groups.append(drive.group)
    array = np.array(inputs, np.float32).reshape(-1, segment_s, len(INPUTS))
    return Segments(array, np.array(labels, np.bool_), groups, left_out)


def scaled(inputs: Floats, scaler: MinMax) -> Floats:
    """With no gap, the rules find no tailgating; the farthest gap in training says the same."""
    values = scaler.apply(inputs)
    farthest = scaler.apply(scaler.high)
    return np.where(np.isnan(values), farthest, values)


def count_unknowns(rows: Sequence[Row]) -> dict[str, int]:
    return {
        "speed": sum(row.speed_kmh is None for row in rows),
        "no_target": sum(row.gap_m is None and row.gap_valid for row in rows),
        "gap": sum(not row.gap_valid for row in rows),
        "acceleration": sum(row.accel_mps2 is None for row in rows),
        "steering": sum(row.steering_rate_dps is None for row in rows),
        "speed_limit": sum(row.speed_limit_kmh is None for row in rows),
    }


def count_broken_rules(rows: Sequence[Row]) -> dict[str, int]:
    flags = ("speeding", "tailgating", "harsh_accel", "harsh_brake", "harsh_steering")
    return {flag: sum(bool(getattr(row, flag)) for row in rows) for flag in flags}


def _inputs(row: Row) -> tuple[float | None, ...]:
    # The five inputs have no room for "unknown". It breaks no rule, and neither does 0.
    accel_mps2 = row.accel_mps2 or 0.0
    return (
        row.speed_kmh,
        max(accel_mps2, 0.0),
        min(accel_mps2, 0.0),  # Negative, as in the paper's Table 4.
        nan if row.gap_m is None else row.gap_m,
        row.steering_rate_dps or 0.0,
    )
