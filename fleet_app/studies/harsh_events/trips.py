"""Trips under the names of the paper's Table A1, from its own layout, a store or drives."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.errors import SafeGapError
from fleet_app.progress import say
from fleet_app.studies.harsh_events.paper import COLUMNS, DISTANCE, RATES
from fleet_app.studies.inputs import Inputs, as_text, read_inputs
from fleet_app.studies.paper_table import PaperTable, read_paper_table
from fleet_app.studies.replay import AS_RECORDED, Replay
from fleet_app.studies.results import Source
from fleet_app.studies.scaling import Floats
from fleet_app.tables.derive import UNNAMED
from fleet_app.training.credits import EVALUATION_ONLY

Values: TypeAlias = NDArray[np.float64]

LAYOUT = f"table of trips (a file with {' and '.join(RATES.values())})"
LARGEST_VALUE = 1e9
LEAST_HEADINGS = 3  # With no rate among them. An app's log may have one or two of the names.
HEADINGS = {
    name: [f"{name} {column.unit}", name.replace("/", " per "), column.ours or name]
    for name, column in COLUMNS.items()
} | {"trip": ["trip_id"], "participant": ["driver", "driver_id", "user", "user_id"]}


@dataclass(frozen=True)
class Trips:
    columns: dict[str, Values]  # NaN is unknown.
    names: NDArray[Any]
    drivers: NDArray[Any]  # Empty where unknown.
    evaluation_only: NDArray[np.bool_]
    sources: list[Source]
    left_out: list[str]
    unread_columns: list[str]

    def __len__(self) -> int:
        return len(self.names)

    def column(self, name: str) -> Values:
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)

    def matrix(self, names: Sequence[str]) -> Floats:
        return np.column_stack([self.column(name) for name in names]).astype(np.float32)

    def only(self, chosen: NDArray[Any]) -> Self:
        return replace(
            self,
            columns={name: values[chosen] for name, values in self.columns.items()},
            names=self.names[chosen],
            drivers=self.drivers[chosen],
            evaluation_only=self.evaluation_only[chosen],
        )

    def groups(self) -> list[str]:
        """A trip whose driver is unknown is a group of its own."""
        return [f"of {name}" if name else str(row) for row, name in enumerate(self.drivers)]


def read_trips(
    paths: Sequence[Path], replay: Replay = AS_RECORDED, predictors: Collection[str] | None = None
) -> Trips:
    """Trips that are only to be classified, by `predictors`, need no rates."""

    def is_enough(found: Collection[str]) -> bool:
        known = COLUMNS.keys() & found
        has_predictors = predictors and known >= set(predictors)
        return bool(known & {*RATES.values()} or has_predictors) or len(known) >= LEAST_HEADINGS

    parts, others = [], []
    for _, path in sorted({path.resolve(): path for path in paths}.items()):
        if table := read_paper_table(path, HEADINGS, is_enough):
            say(f"Read {len(table.lines):,} trips from {as_text(path.name)}")
            parts.append(_from_table(table, needs_rates=predictors is None))
        else:
            others.append(path)
    if others:
        parts.append(_from_fleet(read_inputs(others, (), replay, LAYOUT)))
    else:
        replay.refuse_without_drives()
    columns = {name: np.concatenate([part.column(name) for part in parts]) for name in COLUMNS}
    return Trips(
        {name: values for name, values in columns.items() if not np.isnan(values).all()},
        np.concatenate([part.names for part in parts]),
        np.concatenate([part.drivers for part in parts]),
        np.concatenate([part.evaluation_only for part in parts]),
        [source for part in parts for source in part.sources],
        [message for part in parts for message in part.left_out],
        sorted({name for part in parts for name in part.unread_columns}),
    )


def _from_fleet(inputs: Inputs) -> Trips:
    table = inputs.tables["trips"]
    return Trips(
        {
            name: table[column.ours].to_numpy().astype(np.float64)
            for name, column in COLUMNS.items()
            if column.ours
        },
        np.array(table["trip"].to_pylist(), object),
        _drivers(table["participant"].to_pylist()),
        np.array([name.lower() in EVALUATION_ONLY for name in inputs.datasets], bool),
        inputs.sources,
        inputs.left_out,
        [],
    )


def _from_table(table: PaperTable, needs_rates: bool) -> Trips:
    columns = {name: _numbers(table, name) for name in COLUMNS if name in table.cells}
    for count, rate in RATES.items():
        if rate not in columns and {count, DISTANCE} <= columns.keys():
            distance_km = np.where(columns[DISTANCE] > 0, columns[DISTANCE], np.nan)
            columns[rate] = 100 * columns[count] / distance_km
        elif rate not in columns and needs_rates:
            raise SafeGapError(
                f'{table.path} has no "{rate}" column; add it, or both {count} and {DISTANCE}'
            )
    file, size = as_text(table.path.name), len(table.lines)
    return Trips(
        columns,
        np.array(table.cells.get("trip") or [f"{file}:{line}" for line in table.lines], object),
        _drivers(table.cells.get("participant") or [""] * size),
        np.zeros(size, bool),
        [Source(file, None, f"{size:,} trips")],
        [],
        table.unread,
    )


def _numbers(table: PaperTable, name: str) -> Values:
    values = table.numbers(name, is_percent=COLUMNS[name].unit == "%")
    for row in np.flatnonzero(np.abs(values) > LARGEST_VALUE):
        raise table.error(name, int(row), "no trip has so much; correct or empty the cell")
    if name in (*RATES, *RATES.values()):
        for row in np.flatnonzero(values < 0):
            raise table.error(name, int(row), "it cannot be negative; empty the cell if unknown")
    # A spreadsheet holds a cell that shows 76% as 0.76. The paper's scores run from 10 to 100.
    is_fraction = name.endswith("_score") and not (np.abs(values) > 1).any()
    return 100 * values if is_fraction else values


def _drivers(names: Sequence[str | None]) -> NDArray[Any]:
    return np.array([(name or "").strip() if name != UNNAMED else "" for name in names], object)
