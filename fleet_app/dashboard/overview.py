"""`/`: the fleet at a glance."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from fleet_app.dashboard.context import PACKAGE, Site, page
from fleet_app.dashboard.drivers import all_drivers
from fleet_app.dashboard.trends import summary
from fleet_app.dashboard.visits import morning_list

SHOWN_ROWS = 5
LEAST_RANKED_KM = 10.0  # One short trip's score says little of a driver.

router = APIRouter()


@router.get("/")
def overview(request: Request, site: Site) -> Response:
    drivers, units = all_drivers(site), morning_list(site, datetime.now(UTC))
    ranked = [
        driver
        for driver in drivers
        if driver["total_score"] is not None and (driver["distance_km"] or 0) >= LEAST_RANKED_KM
    ]
    return page(
        request,
        PACKAGE,
        "overview.html",
        **site.cached("overview", lambda: summary(site.warehouse)),
        driver_count=len(drivers),
        lowest=sorted(ranked, key=lambda driver: driver["total_score"])[:SHOWN_ROWS],
        least_km=LEAST_RANKED_KM,
        unit_count=len(units),
        visit_count=sum(unit.action == "visit" for unit in units),
        troubled=[unit for unit in units if unit.action != "none"][:SHOWN_ROWS],
        waiting=site.warehouse.waiting(),
    )
