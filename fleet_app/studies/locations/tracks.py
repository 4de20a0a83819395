"""The vehicles in a file of tracks. Their numbers hold only within that file."""

from collections import Counter

import numpy as np
import pyarrow as pa

from fleet_app.studies.inputs import as_text
from fleet_app.studies.locations.features import (
    Vehicles,
    along_and_across,
    feature,
    features_of,
    usable,
)
from fleet_app.studies.locations.layouts import CHENNAI, Layout
from fleet_app.studies.locations.smoothing import (
    LEAST_POINTS,
    Numbers,
    Values,
    smooth,
    unbroken_runs,
)
from fleet_app.studies.paper_table import PaperTable

WINDOW = 7
FRAME_S = 0.5
MOVING_MPS = 0.5
NO_VEHICLES = ("pedestrian", "other")
GIVEN = ("long speed", "lat speed", "long acceleration", "lat acceleration")


def vehicles_in(
    layout: Layout, table: PaperTable, resmooth: bool, omitted: Counter[str]
) -> Vehicles:
    clock = "time" if layout is CHENNAI else "frame"
    columns = {name: table.numbers(name) for name in table.cells}
    for name in ("vehicle", clock):
        for row in np.flatnonzero(np.isnan(columns[name])):
            raise table.error(name, int(row), "fill it in, or remove the line")
    for row in np.flatnonzero(~np.isin(columns["type"], list(layout.classes))):
        raise table.error("type", int(row), f"write a code from 1 to {len(layout.classes)}")
    rows = _in_order(table, columns, clock)
    columns = {name: values[rows] for name, values in columns.items()}
    numbers, owner = np.unique(columns["vehicle"], return_inverse=True)
    if layout is CHENNAI:
        signals = _chennai_signals(owner, columns, resmooth)
    else:
        signals = _apolloscape_signals(owner, columns)
    votes = np.zeros((len(numbers), len(layout.classes)))  # A tracker may change its mind.
    np.add.at(votes, (owner, columns["type"].astype(int) - 1), 1)
    vehicles = Vehicles(
        pa.table({"file": [as_text(table.path.name)] * len(numbers), "vehicle": numbers}),
        np.array(list(layout.classes.values()))[votes.argmax(axis=1)],
        features_of(owner, signals, len(numbers), LEAST_POINTS),
    )
    is_no_vehicle = np.isin(vehicles.classes, NO_VEHICLES)
    vehicles = usable(vehicles.without(is_no_vehicle, "not a vehicle", omitted), omitted)
    is_parked = np.abs(feature(vehicles.features, "mean_long_speed_mps")) < MOVING_MPS
    return vehicles.without(is_parked, "standing still", omitted)


def _in_order(table: PaperTable, columns: dict[str, Values], clock: str) -> Numbers:
    """The rows by vehicle and time, without those that merely repeat one."""
    rows = np.lexsort((columns[clock], columns["vehicle"]))
    again = (np.diff(columns["vehicle"][rows]) == 0) & (np.diff(columns[clock][rows]) == 0)
    first, second = rows[:-1][again], rows[1:][again]
    for values in columns.values():
        for row in second[~np.isclose(values[first], values[second], equal_nan=True)]:
            fix = f"it has another line for that {clock}; keep one, and give each file apart"
            raise table.error("vehicle", int(row), fix)
    return np.asarray(rows[np.append(True, ~again)], np.int64)


def _chennai_signals(owner: Numbers, columns: dict[str, Values], resmooth: bool) -> Values:
    """Its speeds and accelerations have been through this regression; twice would flatten them."""
    signals = np.column_stack([columns[name] for name in GIVEN])
    is_wanted = np.isnan(signals) | resmooth
    if is_wanted.any():
        position_m = np.column_stack([columns["long position"], columns["lat position"]])
        derived = np.hstack(list(_derivatives(owner, columns["time"], position_m)))
        signals = np.where(is_wanted, derived, signals)
    return signals


def _apolloscape_signals(owner: Numbers, columns: dict[str, Values]) -> Values:
    """It has no road axis, so each track's mean direction stands for one."""
    position_m = np.column_stack([columns["x"], columns["y"]])
    velocity, acceleration = _derivatives(owner, columns["frame"] * FRAME_S, position_m)
    sums = [np.bincount(owner, np.nan_to_num(column)) for column in velocity.T]
    axis = np.array(sums, np.float64).T[owner]
    axis[~axis.any(axis=1)] = 1
    return np.column_stack(
        [*along_and_across(velocity, axis), *along_and_across(acceleration, axis)]
    )


def _derivatives(owner: Numbers, time_s: Values, position_m: Values) -> Values:
    seen = ~np.isnan(position_m).any(axis=1)
    found = np.full((2, *position_m.shape), np.nan)
    run = unbroken_runs(owner[seen], time_s[seen])
    found[:, seen] = smooth(run, time_s[seen], position_m[seen], WINDOW)[1:]
    return found
