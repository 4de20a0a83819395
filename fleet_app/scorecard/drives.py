"""The recorded drives that index.csv lists, and the views of them that are scored."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import inf, isfinite
from pathlib import Path

from msgspec.structs import replace

from edge_app.core.samples import LIDAR_REACH_M, Gap, Sample, Signal, Speed
from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from edge_app.errors import SafeGapError
from fleet_app.training.splits import INDEX_FILE

REQUIRED = ("file", "dataset", "group")


@dataclass(frozen=True)
class Entry:
    path: Path
    dataset: str
    group: str
    event_start_s: float | None = None  # None: ordinary driving.
    hardest_brake_s: float | None = None


def read_index(folder: Path) -> list[Entry]:
    index = folder / INDEX_FILE
    if not index.is_file():
        raise SafeGapError(
            f"{folder} has no {INDEX_FILE}; add one with the columns {', '.join(REQUIRED)}"
        )
    with index.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        rows = enumerate(csv.DictReader(file), start=2)
        entries = [_entry(folder, row, f"{index} line {line}") for line, row in rows]
    if not entries:
        raise SafeGapError(f"{index} lists no drives; add a row for each")
    return entries


def _entry(folder: Path, row: dict[str, str], where: str) -> Entry:
    if missing := [name for name in REQUIRED if not row.get(name)]:
        raise SafeGapError(f"{where} has no {missing[0]}; give each of {', '.join(REQUIRED)}")
    path = folder / row["file"]
    if not path.is_file():
        raise SafeGapError(f"{where} lists {path}, which is missing; restore it or remove the row")
    start_s, brake_s = (_seconds(row, name, where) for name in ("event_start_s", "hardest_brake_s"))
    if start_s is None and brake_s is not None:
        raise SafeGapError(f"{where} has a hardest_brake_s but no event_start_s; give both")
    return Entry(path, row["dataset"], row["group"], start_s, brake_s)


def _seconds(row: dict[str, str], name: str, where: str) -> float | None:
    if not row.get(name):
        return None
    try:
        if isfinite(seconds := float(row[name])):
            return seconds
    except ValueError:
        pass
    raise SafeGapError(f"{where} has {row[name]!r} for {name}; give seconds, or leave it empty")


def distance_km(start_ns: int, samples: list[Sample], until_s: float = inf) -> float:
    """A speed stands until the next, or until it expires: what is unknown adds no distance."""
    until_ns = start_ns + until_s * SECOND_NS
    speeds = (sample for sample in samples if type(sample) is Speed)
    metres = sum(
        speed.speed_kmh / KMH_PER_MPS * max(0.0, ends_ns - speed.t_ns) / SECOND_NS
        for speed, after in pairwise(speeds)
        for ends_ns in [min(after.t_ns, speed.t_ns + speed.ttl_ns, until_ns)]
    )
    return metres / 1000


def without_imu_or_brake(samples: list[Sample]) -> list[Sample]:
    return [s for s in samples if type(s) is not Signal or s.name == "speed_limit_kmh"]


def within_lidar_reach(samples: list[Sample]) -> list[Sample]:
    return [_clipped(sample) if type(sample) is Gap else sample for sample in samples]


def _clipped(gap: Gap) -> Gap:
    seen = gap.gap_m is not None and gap.gap_m <= LIDAR_REACH_M
    return replace(gap, gap_m=gap.gap_m if seen else None, reach_m=min(gap.reach_m, LIDAR_REACH_M))


VIEWS: dict[str, Callable[[list[Sample]], list[Sample]]] = {
    "recorded": lambda samples: samples,
    "no_imu_or_brake": without_imu_or_brake,
    "clipped_to_40_m": within_lidar_reach,
}
VIEW_TITLES = {
    "recorded": "As recorded",
    "no_imu_or_brake": "IMU and brake columns removed",
    "clipped_to_40_m": "Gaps clipped to 40 m",
}
