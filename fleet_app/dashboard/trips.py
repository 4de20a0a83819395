"""`/trips` with its exports, and `/trip`."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from pyarrow import parquet

from edge_app.schedule import PHASES
from fleet_app.dashboard import context
from fleet_app.dashboard.context import PACKAGE, Fleet, Site
from fleet_app.dashboard.downloads import download
from fleet_app.dashboard.listing import PAGE_ROWS, Listing
from fleet_app.privacy.spreadsheet import write_csv
from fleet_app.report.page import render_report
from fleet_app.tables.participant import participant_name
from fleet_app.tables.schema import SCHEMAS, TripTables

SORTABLE = (
    *("start_utc", "participant", "phase", "distance_km", "duration_s", "max_speed_kmh"),
    *("alerts_due", "total_score"),
)
SHOWN = ", ".join(("trip", *SORTABLE, "dangerous_accelerations", "dangerous_brakings"))
KINDS = {
    "": ("All trips", "true"),
    "alerts": ("With alerts", "alerts_due > 0"),
    "wrong": ("With an alert marked wrong", "alerts_marked_wrong > 0"),
    "dangerous": ("Flagged as dangerous", "(dangerous_accelerations OR dangerous_brakings)"),
}
LEAST_SORTED_TOGETHER, MOST_PERIODS = 32_768, 16  # Each period costs a pass over the trips.
UNDATED_US = 2**62  # After every date.
START_US = f"coalesce(epoch_us(start_utc), {UNDATED_US})"

router = APIRouter()


@dataclass(frozen=True)
class TripFilter:
    """As the form sends it: an empty field is no filter."""

    driver: str = ""
    search: str = ""
    phase: str = ""
    kind: str = ""
    since: str = ""
    until: str = ""

    def where(self) -> tuple[str, list[object]]:
        if self.kind not in KINDS:
            raise HTTPException(400, "There is no such kind of trip. Choose one from the list.")
        holds = "contains(lower(participant || chr(10) || trip), lower(?))"
        tests = {
            "participant = ?": self.driver,
            holds: participant_name(self.search).strip(),
            "phase = ?": self.phase,
            "epoch_ms(start_utc) // 86400000 >= ?": _day_number(self.since),
            "epoch_ms(start_utc) // 86400000 <= ?": _day_number(self.until),
        }
        given = {test: value for test, value in tests.items() if value not in ("", None)}
        return " AND ".join((KINDS[self.kind][1], *given)), list(given.values())


Chosen = Annotated[TripFilter, Depends()]


def find_trips(
    site: Fleet, chosen: TripFilter, order: str, limit: int, offset: int = 0
) -> list[dict[str, Any]]:
    where, params = chosen.where()
    sql = f"SELECT {SHOWN} FROM trips WHERE {where} ORDER BY {order} NULLS LAST, trip"
    return site.warehouse.query(f"{sql} LIMIT {limit} OFFSET {offset}", params)


def read_trip(site: Fleet, trip: str) -> TripTables:
    if (tables := site.warehouse.trip(trip)) is None:
        raise HTTPException(404, "There is no such trip. It may have been erased, or have expired.")
    return tables


@router.get("/trips")
def trips(
    request: Request, site: Site, chosen: Chosen, sort: str = "-start_utc", page: int = 1
) -> Response:
    where, params = chosen.where()
    sql = f"SELECT count(*) AS trips, sum(distance_km) AS distance_km FROM trips WHERE {where}"
    total = site.cached(("trips", chosen), lambda: site.warehouse.query(sql, params)[0])
    listing = Listing(request, total["trips"], page, sort, SORTABLE)
    order = f"{listing.column} {'DESC' if listing.descends else 'ASC'}"
    return context.page(
        request,
        PACKAGE,
        "trips.html",
        listing=listing,
        total=total,
        trips=find_trips(site, chosen, order, PAGE_ROWS, listing.offset),
        chosen=chosen,
        phases=PHASES,
        kinds=KINDS,
        thresholds=site.warehouse.thresholds(),
    )


@router.get("/trips.{suffix}")
def export(site: Site, chosen: Chosen, suffix: Literal["csv", "parquet"]) -> Response:
    where, params = chosen.where()
    schema = SCHEMAS["trips"]  # It has the units, which a query's result has lost.
    sql = f"SELECT {', '.join(schema.names)} FROM trips WHERE {where}"
    sql += f" AND {START_US} >= ? AND {START_US} < ? ORDER BY start_utc, trip"
    periods = [[*params, *period] for period in _periods_us(site, where, params)]

    def write(file: IO[bytes]) -> None:
        with site.warehouse.batches_in_turn(sql, periods) as batches:
            if suffix == "csv":
                write_csv(batches, file)
                return
            with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
                for batch in batches:
                    writer.write_batch(batch.cast(schema))

    return download("trips", suffix, write)


@router.get("/trip")
def trip(request: Request, site: Site, id: str) -> Response:
    tables, frame = read_trip(site, id), context.frame(request)
    thresholds = site.warehouse.thresholds()
    return HTMLResponse(
        render_report(tables, False, tiles_url=site.tiles_url, thresholds=thresholds, **frame)
    )


@router.get("/trip.html")
def trip_file(site: Site, id: str) -> Response:
    report = render_report(read_trip(site, id), True, thresholds=site.warehouse.thresholds())
    return download(id, "html", lambda file: file.write(report.encode()))


def _periods_us(site: Fleet, where: str, params: list[object]) -> list[tuple[int, int]]:
    """They cover all time. A sort holds all of its rows, so each period is sorted apart."""
    sql = f"""
        SELECT DISTINCT {START_US} AS start_us FROM trips WHERE {where}
        QUALIFY row_number() OVER (ORDER BY start_utc)
            % greatest({LEAST_SORTED_TOGETHER}, count(*) OVER () // {MOST_PERIODS} + 1) = 0
        ORDER BY start_us"""
    edges_us = [row["start_us"] for row in site.warehouse.query(sql, params)]
    return list(pairwise([-UNDATED_US, *edges_us, UNDATED_US + 1]))


def _day_number(text: str) -> int | None:
    try:
        return (date.fromisoformat(text) - date(1970, 1, 1)).days if text else None
    except ValueError:
        raise HTTPException(400, "That is no date. Write it as 2026-03-31.") from None
