"""What the map asks of the `passes` table."""

from typing import Any, NamedTuple

import numpy as np

from fleet_app.hotspots.measure import Ranking, rank
from fleet_app.hotspots.styles import styled_passes
from fleet_app.pages.maps import View
from fleet_app.warehouse.warehouse import Warehouse

MOST_PLACES, MOST_TRIPS, EXAMPLE_TRIPS = 30, 100, 3


class Kind(NamedTuple):
    label: str
    flag: str  # SQL. `greatest` is null only if all are, where OR would drop the uneventful passes.
    needs: str


GAP, CAMERA = "a working gap sensor", "a working Mobileye"
MOTION = "an accelerometer or a quick speed reading"
STUDIED = "aggressive"
KINDS = {
    "gap_alert": Kind("Collision and headway alerts", "gap_alert", GAP),
    "pedestrian_alert": Kind("Pedestrian alerts", "pedestrian_alert", CAMERA),
    "lane_alert": Kind("Lane alerts", "lane_alert", CAMERA),
    "harsh": Kind(
        "Any harsh event", "greatest(harsh_braking, harsh_acceleration, harsh_cornering)", MOTION
    ),
    "harsh_braking": Kind("Harsh braking", "harsh_braking", MOTION),
    "harsh_acceleration": Kind("Harsh acceleration", "harsh_acceleration", MOTION),
    "harsh_cornering": Kind("Harsh cornering", "harsh_cornering", "an accelerometer or a gyro"),
    "tailgating": Kind("Tailgating", "tailgating", GAP),
    "speeding": Kind("Speeding", "speeding", "a known speed limit"),
    STUDIED: Kind("Aggressive passes (study)", "aggressive", "a style from the locations study"),
}


def first_kind(warehouse: Warehouse) -> str:
    """So that a fleet with no gap sensors does not open on an empty map."""
    [sums] = warehouse.query(
        "SELECT sum(gap_km) gap_alert, sum(events_km) harsh, sum(limit_km) speeding FROM trips"
    )
    return next((kind for kind, covered_km in sums.items() if covered_km), "gap_alert")


def hotspots(
    warehouse: Warehouse, kind: str, phase: str = "", view: View | None = None
) -> tuple[Ranking, dict[int, dict[str, Any]]]:
    """The ranking, and for each listed square where its events were, and whose."""
    flag, (where, params) = KINDS[kind].flag, _filter(phase, view)
    source, params = _source(warehouse, kind, params)
    sums = warehouse.arrow(
        f"SELECT cell, count({flag}) passes, count_if({flag})::BIGINT hits FROM {source} "
        f"WHERE {where} GROUP BY cell HAVING count({flag}) > 0",
        params,
    )
    cells, passes, hits = (np.asarray(column, np.int64) for column in sums.columns)
    ranking = rank(cells, passes, hits, MOST_PLACES)
    if not ranking.places:
        return ranking, {}
    listed = ", ".join(str(place.cell) for place in ranking.places)
    details = warehouse.query(
        "SELECT cell, median(latitude) latitude, median(longitude) longitude, "
        f"count(DISTINCT participant) drivers, max(DISTINCT trip, {EXAMPLE_TRIPS}) trips "
        f"FROM {source} WHERE {where} AND {flag} AND cell IN ({listed}) GROUP BY cell",
        params,
    )
    # An erasure between the two queries may have emptied a square.
    found = {row["cell"]: row for row in details}
    return ranking._replace(places=[p for p in ranking.places if p.cell in found]), found


def extent(warehouse: Warehouse) -> list[dict[str, Any]]:
    """The corners of all that was driven."""
    return warehouse.query(
        "SELECT unnest([min(latitude), max(latitude)]) latitude, "
        "unnest([min(longitude), max(longitude)]) longitude FROM passes HAVING count(latitude) > 0"
    )


def place(warehouse: Warehouse, cell: int, phase: str) -> dict[str, Any] | None:
    """Where a square is, and its passes and hits of each kind."""
    where, params = _filter(phase)
    source, params = _source(warehouse, STUDIED, params)
    sums = ", ".join(
        f"[count({kind.flag}), count_if({kind.flag})::BIGINT] {name}"
        for name, kind in KINDS.items()
    )
    found = warehouse.query(
        "SELECT median(latitude) latitude, median(longitude) longitude, count(*) passes, "
        f"{sums} FROM {source} WHERE {where} AND cell = $cell HAVING count(*) > 0",
        params | {"cell": cell},
    )
    return found[0] if found else None


def trips_at(warehouse: Warehouse, cell: int, kind: str, phase: str) -> list[dict[str, Any]]:
    """The latest passes on which it happened."""
    where, params = _filter(phase)
    source, params = _source(warehouse, kind, params)
    return warehouse.query(
        "SELECT here.*, epoch(start_utc) start_s FROM (SELECT trip, participant, phase, time_s "
        f"FROM {source} WHERE {where} AND cell = $cell AND {KINDS[kind].flag}) here "
        f"LEFT JOIN trips USING (trip) ORDER BY start_s DESC, trip, time_s LIMIT {MOST_TRIPS}",
        params | {"cell": cell},
    )


def _source(
    warehouse: Warehouse, kind: str, params: dict[str, object]
) -> tuple[str, dict[str, object]]:
    source, more = styled_passes(warehouse) if kind == STUDIED else ("passes", {})
    return source, params | more


def _filter(phase: str, view: View | None = None) -> tuple[str, dict[str, object]]:
    terms = ["true"]
    params: dict[str, object] = {}
    if phase:
        terms.append("phase = $phase")
        params["phase"] = phase
    if view:
        terms.append("latitude BETWEEN $south AND $north AND fmod(longitude - $west, 360) <= $span")
        south, north = view.latitudes()
        params |= {"south": south, "north": north, "west": view.west, "span": view.width}
    return " AND ".join(terms), params
