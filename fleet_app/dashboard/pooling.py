"""Figures for groups of trips: sums first, then the one formula for rates and scores."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from edge_app.schedule import PHASES
from fleet_app.tables.rates import MEASURES, rates_and_scores
from fleet_app.warehouse.warehouse import Warehouse

Figures: TypeAlias = dict[str, Any]

SUMMED = sorted(
    {"distance_km", "driving_s", "alerts_due", "alerts_marked_wrong"}
    | {column for measure in MEASURES for column in (measure.amount, measure.coverage)}
)
SUMS = ", ".join(f"sum({column})::DOUBLE AS {column}" for column in SUMMED)


def pooled(
    warehouse: Warehouse, by: str, where: str = "true", params: Sequence[object] = ()
) -> list[Figures]:
    """`by` and `where` are SQL, and never a user's text."""
    sql = f"""
        SELECT {by}, count(*) AS trips, max(start_utc) AS last_utc, {SUMS}
        FROM trips WHERE {where} GROUP BY ALL ORDER BY ALL"""
    return [sums | rates_and_scores(sums) for sums in warehouse.query(sql, params)]


def together(groups: Sequence[Figures]) -> Figures:
    sums: Figures = {}
    for column in ("trips", *SUMMED):
        known = [group[column] for group in groups if group[column] is not None]
        sums[column] = sum(known) if known else None
    return sums | rates_and_scores(sums)


def by_phase(groups: Sequence[Figures]) -> dict[str | None, Figures]:
    """In the trial's order. Trips outside any trial come last, under None."""
    found = {group["phase"] for group in groups}
    phases = [*(p for p in PHASES if p in found), *sorted(found - set(PHASES), key=str)]
    return {phase: together([g for g in groups if g["phase"] == phase]) for phase in phases}
