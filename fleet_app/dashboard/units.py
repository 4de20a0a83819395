"""`/units`: which units need a visit, and why."""

from collections import Counter
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from fleet_app.dashboard import context
from fleet_app.dashboard.context import PACKAGE, Site
from fleet_app.dashboard.listing import Listing
from fleet_app.dashboard.visits import morning_list

router = APIRouter()


@router.get("/units")
def units(request: Request, site: Site, page: int = 1) -> Response:
    verdicts = morning_list(site, now := datetime.now(UTC))
    listing = Listing(request, len(verdicts), page)
    return context.page(
        request,
        PACKAGE,
        "units.html",
        listing=listing,
        units=listing.cut(verdicts),
        counts=Counter(verdict.action for verdict in verdicts),
        now=now,
    )
