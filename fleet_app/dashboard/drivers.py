"""`/drivers`, and `/driver`."""

from fastapi import APIRouter, HTTPException, Request, Response

from fleet_app.dashboard import context
from fleet_app.dashboard.context import PACKAGE, Fleet, Site
from fleet_app.dashboard.listing import Listing
from fleet_app.dashboard.pooling import Figures, pooled
from fleet_app.dashboard.trends import SCORES, summary
from fleet_app.dashboard.trips import TripFilter, find_trips
from fleet_app.receiver.gone import is_erased
from fleet_app.tables.derive import UNNAMED
from fleet_app.tables.participant import participant_name
from fleet_app.trial.links import link_path

SORTABLE = ("participant", "trips", "distance_km", "last_utc", "gap_alerts_per_100km", *SCORES)
LATEST_TRIPS = 10

router = APIRouter()


def all_drivers(site: Fleet) -> list[Figures]:
    return site.cached("drivers", lambda: pooled(site.warehouse, "participant"))


@router.get("/drivers")
def drivers(
    request: Request, site: Site, name: str = "", sort: str = "participant", page: int = 1
) -> Response:
    part = participant_name(name).strip().casefold()
    found = [driver for driver in all_drivers(site) if part in driver["participant"].casefold()]
    listing = Listing(request, len(found), page, sort, SORTABLE)
    rows = listing.cut(listing.ordered(found))
    return context.page(
        request, PACKAGE, "drivers.html", listing=listing, drivers=rows, name=name, scores=SCORES
    )


@router.get("/driver")
def driver(request: Request, site: Site, id: str) -> Response:
    figures = summary(site.warehouse, id)
    sql = "SELECT unit, ended_utc FROM placements WHERE participant = ? ORDER BY id"
    placements = site.registry.query(sql, id)
    with site.registry.transaction() as db:
        is_gone = is_erased(db, id)  # An erasure that is under way has left some rows so far.
    if is_gone or not (figures["total"]["trips"] or placements):
        raise HTTPException(404, "There is no such driver. They may have been erased.")
    return context.page(
        request,
        PACKAGE,
        "driver.html",
        thresholds=site.warehouse.thresholds(),
        **figures,
        participant=id,
        placements=placements,
        link=id != UNNAMED and str(request.base_url).rstrip("/") + link_path(site.registry, id),
        trips=find_trips(site, TripFilter(driver=id), "start_utc DESC", LATEST_TRIPS),
    )
