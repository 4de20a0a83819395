"""One speed for a log, from the best source at each time, and an account of what none covers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_app.core.units import KMH_PER_MPS
from edge_app.drives.csv_columns import RANGES
from edge_app.drives.drive_csv import TTL_STEPS
from edge_app.drives.imports.positions import SHORTEST_LEG_S
from edge_app.drives.imports.timeline import Floats

BRIDGED_S = 10.0
LONGEST_BRIDGED_S = 150.0
SPIKE_KMH = 30.0
SPIKE_MPS2 = 12.0


@dataclass(frozen=True)
class Speeds:
    label: str
    times_s: Floats
    kmh: Floats
    reach_s: Floats  # How far off the next reading may be, for the stretch to count.

    def is_bridged(self) -> NDArray[np.bool_]:
        return np.diff(self.times_s) <= self.reach_s[:-1]

    def step_km(self) -> Floats:
        km: Floats = (self.kmh[:-1] + self.kmh[1:]) / 2 * np.diff(self.times_s) / 3600
        return km

    def km(self) -> float:
        return float(self.step_km()[self.is_bridged()].sum())


def from_column(
    label: str, times_s: Floats, kmh: Floats, segments: Floats, notes: list[str]
) -> Speeds:
    is_read = (kmh >= 0) & (kmh <= RANGES["speed_kmh"][1])
    times_s, kmh = times_s[is_read], kmh[is_read]
    changes, steps_s = np.diff(kmh), np.diff(times_s)
    is_leap = np.abs(changes) > SPIKE_KMH + SPIKE_MPS2 * KMH_PER_MPS * steps_s
    is_spike = np.zeros(len(kmh), bool)
    is_spike[1:-1] = is_leap[:-1] & is_leap[1:] & (changes[:-1] * changes[1:] < 0)
    if is_spike.any():
        notes.append(f"impossible spikes left out of {label}: {is_spike.sum():,}")
    typical_s = float(np.median(steps_s[steps_s > 0])) if steps_s.any() else 0.0
    reach_s = min(max(BRIDGED_S, TTL_STEPS * typical_s), LONGEST_BRIDGED_S)
    goes_on = np.diff(segments[is_read][~is_spike], append=segments[is_read][-1:]) == 0
    return Speeds(label, times_s[~is_spike], kmh[~is_spike], goes_on * reach_s)


def from_stretches(label: str, stretches: list[list[tuple[float, float]]]) -> Speeds:
    pairs = np.array([pair for stretch in stretches for pair in stretch]).reshape(-1, 2)
    reach_s = [BRIDGED_S * (pair is not s[-1]) for s in stretches for pair in s]
    return Speeds(label, pairs[:, 0].round(6), pairs[:, 1], np.array(reach_s, float))


def filled(best: Speeds, other: Speeds) -> Speeds:
    """`other` stands in only in holes, and a little way off, so that the change is no event."""
    after = np.searchsorted(best.times_s, other.times_s)
    edges_s = np.concatenate(([-np.inf], best.times_s, [np.inf]))
    is_hole = np.concatenate(([True], ~best.is_bridged(), [True]))
    clear_s = np.minimum(other.times_s - edges_s[after], edges_s[after + 1] - other.times_s)
    used = is_hole[after] & (clear_s >= SHORTEST_LEG_S)
    times_s = np.concatenate((best.times_s, other.times_s[used]))
    order = np.argsort(times_s, kind="stable")
    return Speeds(
        best.label,
        times_s[order],
        np.concatenate((best.kmh, other.kmh[used]))[order],
        np.concatenate((best.reach_s, other.reach_s[used]))[order],
    )
