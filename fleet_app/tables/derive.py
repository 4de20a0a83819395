"""Turns a drive into its tables."""

from collections.abc import Iterable, Mapping
from math import ceil, isnan
from pathlib import Path
from typing import Any

import pyarrow as pa

from edge_app.config import Config
from edge_app.core.engine import Engine
from edge_app.core.outputs import Alert, HarshEvent, Output, Summary
from edge_app.core.units import SECOND_NS
from edge_app.drives.drive import Drive
from edge_app.drives.episodes import episodes
from edge_app.drives.files import drive_stem
from edge_app.drives.live_run import is_complete, summary_of_unsealed
from edge_app.drives.replay import prepare
from edge_app.unit.trip_store import parse_trip_name
from fleet_app.tables.indicators import indicators
from fleet_app.tables.intervals import interval_rows
from fleet_app.tables.local_time import dating_of
from fleet_app.tables.moments import Moments, is_due
from fleet_app.tables.participant import participant_name
from fleet_app.tables.passes import pass_rows
from fleet_app.tables.schema import SCHEMAS, TripTables
from fleet_app.tables.seconds import Seconds, seconds_of
from fleet_app.tables.side_readings import SideReadings

UNNAMED = "unnamed"


def derive_tables(
    drive: Drive,
    path: Path,
    config: Config | None = None,
    labels: Mapping[str, Any] = {},
    timezone: str | None = None,
) -> TripTables:
    """With no `config`, a trip log gives what the driver got, and any other drive is replayed.

    `labels` are columns of `trips` that the caller knows better, such as `trip` or `participant`.
    `timezone` is for a drive that states none.
    """
    start_ns, settings = drive.start.t_ns, config or drive.config or Config()
    side, moments = SideReadings(), Moments(drive.start, settings)
    outputs, about = _run(drive, config, side, moments)
    facts: Mapping[str, Any] = drive.facts
    trial = drive.config.trial if drive.config else None
    dating = dating_of(facts, trial.schedule.timezone if trial else None, timezone)
    about |= {"start_utc": dating.start_utc, "timezone": dating.zone and str(dating.zone)}
    about["notes"] += dating.notes
    about = _identify(drive, path) | about | dict(labels)
    restarts_s = facts.get("restarts_s", ())
    seconds = seconds_of(outputs, side, start_ns, settings.warnings.speeding_percent, restarts_s)
    seconds["elapsed_s"] = seconds["time_s"].copy()
    for time_s, cut_s in facts.get("shortened_pauses_s", ()):
        seconds["elapsed_s"][seconds["time_s"] >= time_s] += cut_s
    due = (is_due(output) for output in outputs if type(output) is Alert)
    alerts = [
        _at(seconds, episode.time_s) | episode._asdict() | {"alert": number, "due": next(due)}
        for number, episode in enumerate(episodes(outputs, start_ns))
    ]
    events = [_event(e, seconds, start_ns) for e in outputs if type(e) is HarshEvent]
    summary = next(output for output in reversed(outputs) if type(output) is Summary)
    local_start = None if restarts_s else dating.local_start()  # A restart loses the time of day.
    trip = about | indicators(summary, seconds, alerts, local_start)
    passes = pass_rows(seconds, alerts, events, trip)
    owner = {name: trip[name] for name in ("trip", "participant", "phase")}
    return TripTables(
        _table("trips", [trip], owner),
        _columns_table("rows", seconds, owner),
        _table("intervals", interval_rows(outputs, seconds, start_ns), owner),
        _table("alerts", alerts, owner),
        _table("events", sorted(events, key=lambda event: event["start_s"]), owner),
        _columns_table("moments", moments.columns(), owner),
        _table("passes", passes, owner),
    )


def _run(
    drive: Drive, config: Config | None, side: SideReadings, moments: Moments
) -> tuple[list[Output], dict[str, Any]]:
    """The outputs, and what made them."""
    start, engine, samples = drive.start, None, drive.samples
    about: dict[str, Any] = {}
    outputs: list[Output] = []
    notes: list[str] = []
    made = drive.recorded
    if config or made is None:
        settings, model, samples, notes = prepare(drive, config)
        engine, made = Engine(start, settings, model.classify if model else None), outputs
        about["model_sha256"] = model.sha256 if model else None
    seen, end_ns = 0, start.t_ns
    for sample in samples:
        moments.recent.append(sample)
        side.add(sample)
        end_ns = sample.t_ns
        if engine:
            outputs += engine.step(sample)
        while seen < len(made):  # A log's outputs are read along with its samples.
            moments.add_output(made[seen])
            seen += 1
    if engine:
        outputs += engine.finish()
    for output in made[seen:]:
        moments.add_output(output)
    moments.finish()
    outputs = list(made)
    if not is_complete(outputs):
        outputs.append(summary_of_unsealed(outputs, start.sensors, start.t_ns, end_ns))
    return outputs, about | {"notes": [*drive.notes, *notes]}


def _identify(drive: Drive, path: Path) -> dict[str, Any]:
    """Only after the samples have been read does a drive know how it ended."""
    own, facts = drive.config, drive.facts
    trial = own.trial if own else None
    name = parse_trip_name(path.name)
    participant = trial.participant if trial else own.unit.id if own else UNNAMED
    return {
        "trip": drive_stem(path),
        "participant": participant_name(participant),
        "phase": drive.start.phase,
        "unit": own.unit.id if own else None,
        "vehicle": trial.vehicle if trial else None,
        "consent_version": trial.consent_version if trial else None,
        "file": path.name,
        "origin": "unit" if own else "import",
        "number": name[1] if name else None,
        **{key: facts.get(key) for key in ("ended", "software", "model_sha256")},
    }


def _at(seconds: Seconds, time_s: float) -> dict[str, Any]:
    """From the first row at or after that time."""
    count = len(seconds["time_s"])
    if not count:
        return {"near_end": True}
    index = min(max(ceil(time_s), 1), count) - 1
    values = {n: seconds[n][index] for n in ("speed_kmh", "gap_m", "latitude", "longitude")}
    known = {name: float(value) for name, value in values.items() if not isnan(value)}
    return known | {"near_end": bool(seconds["near_end"][index])}


def _event(event: HarshEvent, seconds: Seconds, start_ns: int) -> dict[str, Any]:
    start_s, end_s = ((t_ns - start_ns) / SECOND_NS for t_ns in (event.start_ns, event.end_ns))
    own = {name: getattr(event, name) for name in ("kind", "level", "measured_by", "peak_mps2")}
    return _at(seconds, start_s) | own | {"start_s": start_s, "end_s": end_s}


def _table(name: str, rows: Iterable[dict[str, Any]], owner: dict[str, Any]) -> pa.Table:
    return pa.Table.from_pylist([row | owner for row in rows], SCHEMAS[name])


def _columns_table(name: str, values: Mapping[str, Any], owner: dict[str, Any]) -> pa.Table:
    schema, count = SCHEMAS[name], len(values["time_s"])
    columns = [
        pa.repeat(pa.scalar(owner[field.name], field.type), count)
        if field.name in owner
        else pa.array(values[field.name], from_pandas=True).cast(field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)
