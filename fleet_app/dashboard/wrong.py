"""`/wrong`: the alerts that drivers marked as wrong, and the seconds around each as a drive CSV."""

from array import array
from collections.abc import Sequence
from io import BytesIO
from itertools import groupby
from math import nan
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
from fastapi import APIRouter, HTTPException, Request, Response

from edge_app.core.engine import run_drive
from edge_app.core.outputs import Alert
from edge_app.core.samples import Start
from edge_app.core.settings import Settings
from edge_app.core.units import SECOND_NS
from edge_app.drives.csv_columns import RANGES, Columns
from edge_app.drives.drive_csv import samples_of
from fleet_app.dashboard import context
from fleet_app.dashboard.context import PACKAGE, Site
from fleet_app.dashboard.downloads import download, safe_stem
from fleet_app.dashboard.listing import PAGE_ROWS, Listing
from fleet_app.dashboard.trips import read_trip
from fleet_app.privacy.spreadsheet import write_csv
from fleet_app.tables.schema import SCHEMAS

DRIVE_COLUMNS = [name for name in SCHEMAS["moments"].names if name in RANGES]
INDEX_COLUMNS = (
    "file",
    "group",
    "dataset",
    "trip",
    "kind",
    "reason",
    "alert_s",
    "end_s",
    "replays",
)
SAME_ALERT_S = 1.0
MARKED = "(SELECT * FROM alerts WHERE marked_wrong)"
BY_KIND = """
SELECT kind, count(*) FILTER (marked_wrong) AS marked, count(*) FILTER (sounded) AS sounded
FROM alerts GROUP BY kind HAVING marked > 0 ORDER BY marked DESC, kind"""
NEWEST = f"""
SELECT a.trip, a.participant, alert, kind, reason,
    epoch_ms(epoch_ms(start_utc) + (1000 * time_s)::BIGINT)::TIMESTAMPTZ AS at_utc
FROM {MARKED} a JOIN (SELECT trip, start_utc FROM trips WHERE alerts_marked_wrong > 0) USING (trip)
ORDER BY start_utc DESC NULLS LAST, trip, alert DESC LIMIT ? OFFSET ?"""
ALL_MOMENTS = f"""
SELECT m.*, kind, reason, a.time_s AS alert_s FROM moments m JOIN {MARKED} a USING (trip, alert)
ORDER BY trip, alert, m.time_s"""

router = APIRouter()


@router.get("/wrong")
def wrong(request: Request, site: Site, page: int = 1) -> Response:
    kinds = site.cached("wrong", lambda: site.warehouse.query(BY_KIND))
    listing = Listing(request, sum(kind["marked"] for kind in kinds), page)
    alerts = site.warehouse.query(NEWEST, [PAGE_ROWS, listing.offset])
    return context.page(request, PACKAGE, "wrong.html", listing=listing, kinds=kinds, alerts=alerts)


@router.get("/wrong.csv")
def one_drive(site: Site, trip: str, alert: int) -> Response:
    rows = [row for row in read_trip(site, trip).moments.to_pylist() if row["alert"] == alert]
    if not rows:
        raise HTTPException(404, "The store has no readings from around that alert.")
    rows.sort(key=lambda row: row["time_s"])
    return download(_stem(trip, alert), "csv", lambda file: file.write(_drive_csv(rows)))


@router.get("/wrong.zip")
def all_drives(site: Site) -> Response:
    def write(file: IO[bytes]) -> None:
        index: list[tuple[object, ...]] = []
        with ZipFile(file, "w", ZIP_DEFLATED) as out, site.warehouse.batches(ALL_MOMENTS) as found:
            moments = (row for batch in found for row in batch.to_pylist())
            for key, group in groupby(moments, lambda row: (row["trip"], row["alert"])):
                rows, name = list(group), f"{_stem(*key)}.csv"
                out.writestr(f"marked-wrong/{name}", _drive_csv(rows))
                index.append((*_index_row(name, rows), _replays(rows)))
            columns = {name: [row[i] for row in index] for i, name in enumerate(INDEX_COLUMNS)}
            out.writestr("marked-wrong/index.csv", _csv(pa.table(columns)))

    return download("marked-wrong", "zip", write)


def _stem(trip: str, alert: int) -> str:
    return f"{safe_stem(trip)}-alert-{alert}"


def _drive_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    return _csv(pa.table(_drive_columns(rows)))


def _replays(rows: Sequence[dict[str, Any]]) -> bool:
    """Whether the clip, under the default config, gives its kind of alert at about its time."""
    columns = _drive_columns(rows)
    times_ns = array("q", (round(time_s * SECOND_NS) for time_s in columns.pop("time_s")))
    values = {n: array("d", (nan if v is None else v for v in c)) for n, c in columns.items()}
    alert_s, kind = rows[0]["alert_s"] - rows[0]["time_s"], rows[0]["kind"]
    return any(
        type(output) is Alert
        and output.kind == kind
        and abs(output.t_ns / SECOND_NS - alert_s) <= SAME_ALERT_S
        for output in run_drive(Start(0), samples_of(Columns(times_ns, values)), Settings(), None)
    )


def _drive_columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """Time starts at 0, as replay and corrections count it."""
    columns = {name: [row[name] for row in rows] for name in DRIVE_COLUMNS}
    columns["time_s"] = [round(time_s - rows[0]["time_s"], 3) for time_s in columns["time_s"]]
    if not any(columns["gap_valid"]):  # No range sensor, rather than one that failed.
        del columns["gap_m"], columns["gap_valid"]
    return columns


def _index_row(name: str, rows: Sequence[dict[str, Any]]) -> tuple[object, ...]:
    """With the driver as the group, training keeps each one's clips in one split."""
    first = rows[0]
    times_s = (round(t - first["time_s"], 1) for t in (first["alert_s"], rows[-1]["time_s"]))
    about = (first[column] for column in ("trip", "kind", "reason"))
    return name, first["participant"], "marked-wrong", *about, *times_s


def _csv(table: pa.Table) -> bytes:
    write_csv(table, file := BytesIO())
    return file.getvalue()
