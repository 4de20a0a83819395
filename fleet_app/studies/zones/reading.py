"""Intervals from fleet stores, drives, and tables in the paper's layout."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from edge_app.errors import SafeGapError
from fleet_app.studies.inputs import Inputs, as_text, read_inputs
from fleet_app.studies.replay import AS_RECORDED, Replay
from fleet_app.studies.results import Source
from fleet_app.studies.zones.interval_table import find_table, rows_of_table
from fleet_app.studies.zones.intervals import NO_LEAD, NO_READING, Intervals, Numbers, Rows, Texts
from fleet_app.studies.zones.paper import (
    CAR_SPEED,
    DISTANCE,
    GPS_SPEED,
    INTERVAL_S,
    PREDICTORS,
    TABLE_A1,
)
from fleet_app.training.credits import EVALUATION_ONLY

LAYOUT = f"table of intervals (a file with {GPS_SPEED}, {DISTANCE} and zone)"


def read_intervals(
    paths: Sequence[Path],
    replay: Replay = AS_RECORDED,
    trip_means: bool = False,
    needs_zones: bool = True,
) -> Intervals:
    parts: list[Rows] = []
    sources: list[Source] = []
    notes: list[str] = []
    left_out: list[str] = []
    others = []
    for path in {path.resolve(): path for path in paths}.values():
        if table := find_table(path):
            parts.append(rows_of_table(table, needs_zones, notes))
            sources.append(Source(as_text(path.name), None, f"{len(table.lines):,} intervals"))
        else:
            others.append(path)
    if others:
        inputs = read_inputs(others, ["intervals"], replay, LAYOUT)
        parts.append(_rows_of_fleet(inputs))
        sources, left_out = sources + inputs.sources, inputs.left_out
    else:
        replay.refuse_without_drives()
    rows = _joined(parts)
    if not len(rows.zone):
        raise SafeGapError(f"no interval to study; give drives of {INTERVAL_S} s or more")
    gps, car = rows.values[GPS_SPEED], rows.values[CAR_SPEED]
    if (borrowed := np.isnan(gps) & ~np.isnan(car)).any():
        gps[borrowed] = car[borrowed]
        notes.append(f"{borrowed.sum():,} intervals read have no GPS speed, and take the car's.")
    return Intervals(
        _with_trip_means(rows) if trip_means else rows, sources, left_out, notes, trip_means
    )


def _rows_of_fleet(inputs: Inputs) -> Rows:
    table, trips = inputs.tables["intervals"], inputs.tables["trips"]

    def numbers(column: str | None) -> Numbers:
        if column is None:
            return np.full(len(table), np.nan)
        return np.array(table[column].to_numpy(), np.float64)

    def texts(column: str) -> Texts:
        return np.array(table[column].fill_null("").to_pylist(), object)

    keys = zip(trips["participant"].to_pylist(), trips["trip"].to_pylist(), strict=True)
    place = {key: index for index, key in enumerate(keys)}
    driver, trip = texts("participant"), texts("trip")
    of_trip = np.array([place[key] for key in zip(driver, trip, strict=True)], np.intp)
    values = {name: numbers(candidate.column) for name, candidate in TABLE_A1.items()}
    # The distance within an interval would be its speed again.
    values[DISTANCE] = np.array(trips["distance_km"].to_numpy(), np.float64)[of_trip]
    zone = np.where(numbers("level") < 0, NO_LEAD, np.nan_to_num(numbers("zone"), nan=NO_READING))
    is_apart = np.array([name.lower() in EVALUATION_ONLY for name in inputs.datasets])
    return Rows(
        values=values,
        zone=zone.astype(np.intp),
        is_whole=np.abs(numbers("end_s") - numbers("start_s") - INTERVAL_S) < 1,
        is_evaluation_only=is_apart[of_trip],
        dataset=np.array(inputs.datasets, object)[of_trip],
        driver=driver,
        trip=trip,
        phase=texts("phase"),
        start_s=numbers("start_s"),
        line=numbers(None),
    )


def _joined(parts: Sequence[Rows]) -> Rows:
    names = [field.name for field in fields(Rows) if field.name != "values"]
    return Rows(
        values={name: np.concatenate([part.values[name] for part in parts]) for name in TABLE_A1},
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
    )


def _with_trip_means(rows: Rows) -> Rows:
    if (rows.trip == "").any():
        raise SafeGapError("trip means need each interval's trip; add a trip column")
    trips, values = rows.trip_numbers(), dict(rows.values)
    for name in PREDICTORS.keys() - {DISTANCE}:
        is_known = ~np.isnan(values[name]) & rows.is_whole
        sums = np.bincount(trips, np.where(is_known, values[name], 0))
        with np.errstate(invalid="ignore"):
            values[name] = (sums / np.bincount(trips, is_known))[trips]
    return replace(rows, values=values)
