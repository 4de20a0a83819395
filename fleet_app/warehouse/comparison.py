"""Replays one trip as it was and as it would be, and pairs the alerts of the two runs."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from edge_app.config import Config, ModelConfig
from edge_app.core.engine import run_drive
from edge_app.core.outputs import Alert, Output, Row
from edge_app.drives.drive import Drive
from edge_app.drives.episodes import Episode, episodes
from edge_app.drives.replay import prepare
from fleet_app.tables.moments import is_due
from fleet_app.warehouse.change import Change
from fleet_app.warehouse.task import Unpacked

SAME_ALERT_WITHIN_S = 1.0  # Between the end of one run's alert and the start of the other's.


class Run(NamedTuple):
    alerts: list[Episode]  # Those that were due.
    km: dict[str, float]  # Driven, with the gap covered, and with a known limit.


class Comparison(NamedTuple):
    phase: str | None
    before: Run
    after: Run
    came: list[Episode]
    went: list[Episode]
    notes: list[str]


def compare_trip(change: Change, trip: Unpacked) -> Comparison:
    given = trip.task.reading.config
    drive = trip.read(given)
    own = given or drive.config or Config()
    old, new, notes = own, change.applied_to(own), []
    if not given:
        # A log holds what the unit's own map said, and names its model by a path on the unit.
        old = replace(old, map=None, model=ModelConfig())
        new = replace(new, map=None if new.map == own.map else new.map)
        if own.model.dir and own.model.dir == change.model_dir:
            old = replace(old, model=own.model)
        elif own.model.dir:
            new = new if change.model_dir else replace(new, model=ModelConfig())
            notes.append(f"the shipped model stands in for a unit's own, {own.model.dir}")
    before, _ = _run(drive, trip.usable(old))
    after, model_notes = _run(trip.read(new), trip.usable(new))
    if drive.recorded is not None:  # The driver marked what the unit did, not what we replay.
        marked = [a for a in _due(drive.recorded, drive.start.t_ns) if a.marked_wrong]
        wrong = set(pair_up(before.alerts, marked))
        alerts = [a._replace(marked_wrong=n in wrong) for n, a in enumerate(before.alerts)]
        before = before._replace(alerts=alerts)
    pairs = pair_up(before.alerts, after.alerts)
    kept = set(pairs.values())
    came = [a._replace(marked_wrong=False) for n, a in enumerate(after.alerts) if n not in kept]
    went = [alert for n, alert in enumerate(before.alerts) if n not in pairs]
    return Comparison(drive.start.phase, before, after, came, went, notes + model_notes)


def pair_up(before: Sequence[Episode], after: Sequence[Episode]) -> dict[int, int]:
    """By index. An alert that only moves a little is the same one; the nearest pair off first."""
    candidates = {*_begun_during(before, after)}
    candidates.update((one, other) for other, one in _begun_during(after, before))
    near = sorted((abs(before[a].time_s - after[b].time_s), a, b) for a, b in candidates)
    pairs: dict[int, int] = {}
    taken = set()
    for _, one, other in near:
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


def _begun_during(ones: Sequence[Episode], others: Sequence[Episode]) -> Iterator[tuple[int, int]]:
    """Each of `ones` with the `others` of its kind that begin in it, or just after, by index."""
    starts = sorted((other.time_s, number) for number, other in enumerate(others))
    for number, one in enumerate(ones):
        for place in range(bisect_left(starts, (one.time_s,)), len(starts)):
            start_s, other = starts[place]
            if start_s - (one.end_s or one.time_s) > SAME_ALERT_WITHIN_S:
                break
            if others[other].kind == one.kind:
                yield number, other


def _run(drive: Drive, config: Config) -> tuple[Run, list[str]]:
    _, model, samples, notes = prepare(drive, config)
    outputs = list(run_drive(drive.start, samples, config, model.classify if model else None))
    return Run(_due(outputs, drive.start.t_ns), _covered_km(outputs)), notes


def _due(outputs: Sequence[Output], start_ns: int) -> list[Episode]:
    alerts = (output for output in outputs if type(output) is Alert)
    return [e for e, a in zip(episodes(outputs, start_ns), alerts, strict=True) if is_due(a)]


def _covered_km(outputs: Iterable[Output]) -> dict[str, float]:
    totals = {"distance_km": 0.0, "gap_km": 0.0, "limit_km": 0.0}
    for row in outputs:
        if type(row) is Row and row.speed_kmh:
            km = row.speed_kmh / 3600
            totals["distance_km"] += km
            totals["gap_km"] += km * row.gap_covered
            totals["limit_km"] += km * (row.speeding is not None)
    return totals
