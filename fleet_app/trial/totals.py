"""Sums of trips, by driver and phase or by day: all that the trial's pages read of the tables."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from fleet_app.tables.rates import MEASURES, Measure
from fleet_app.warehouse.warehouse import Warehouse

Sums: TypeAlias = dict[str, Any]


def km_column(measure: Measure) -> str:
    return f"{measure.amount}_over_km"


def _sum_of(measure: Measure) -> str:
    # An amount and its kilometres come from the same trips, or an unknown would count as none.
    known = f"FILTER (isfinite({measure.amount}::DOUBLE) AND {measure.coverage} > 0)"
    return (
        f"sum({measure.amount}::DOUBLE) {known} AS {measure.amount}, "
        f"sum({measure.coverage}) {known} AS {km_column(measure)}"
    )


SUMS = f"count(*) AS trips, sum(distance_km) AS distance_km, {', '.join(map(_sum_of, MEASURES))}"
COLUMNS = ("trips", "distance_km", *(m.amount for m in MEASURES), *map(km_column, MEASURES))


def by_driver_and_phase(warehouse: Warehouse) -> list[Sums]:
    return warehouse.query(
        f"SELECT participant, phase, {SUMS}, max(epoch(start_utc)) AS last_s, "
        "max(number) AS last_number FROM trips GROUP BY participant, phase ORDER BY 1, 2"
    )


def by_day_and_phase(warehouse: Warehouse, participant: str) -> list[Sums]:
    """`day` is the UTC date, or None for trips whose unit never learned the time."""
    return warehouse.query(
        f"SELECT epoch_ms(epoch_ms(start_utc))::DATE AS day, phase, {SUMS} "
        "FROM trips WHERE participant = ? GROUP BY day, phase",
        (participant,),
    )


def pooled(rows: Iterable[Sums]) -> Sums:
    sums: Sums = dict.fromkeys(COLUMNS)
    for row in rows:
        for name in COLUMNS:
            if row[name] is not None:
                sums[name] = (sums[name] or 0) + row[name]
    return sums
