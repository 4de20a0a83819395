"""Puts the pages beside the receiver's routes."""

import logging
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from edge_app.errors import SafeGapError
from fleet_app.dashboard import drivers, login, overview, static_files, trips, units, wrong
from fleet_app.dashboard.context import PACKAGE, Fleet, page
from fleet_app.dashboard.door import Door
from fleet_app.dashboard.login import Attempts
from fleet_app.dashboard.settings import Settings
from fleet_app.hotspots import page as hotspots_page
from fleet_app.receiver.store import Rejected
from fleet_app.trial import driver_page, results_page

PAGES = (
    login,
    static_files,
    overview,
    units,
    drivers,
    trips,
    wrong,
    hotspots_page,
    results_page,
    driver_page,
)

log = logging.getLogger(__name__)


def add_dashboard(app: FastAPI, root: Path, settings: Settings) -> FastAPI:
    """Returns the pages' own app, which gets every request but those under /v1/."""
    pages = FastAPI(openapi_url=None, redirect_slashes=False)
    pages.state.fleet, pages.state.attempts = Fleet(root, settings), Attempts()
    for module in PAGES:
        pages.include_router(module.router)
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, SafeGapError, OSError):
        pages.add_exception_handler(kind, _explain)
    app.add_middleware(Door, pages=pages, settings=settings)
    return pages


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=408)
    if isinstance(error, HTTPException):
        status, problem = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, problem = 400, f"The address has a wrong {first['loc'][-1]}. {first['msg']}."
    elif isinstance(error, Rejected):
        status, problem = error.status, str(error)
    else:
        log.error("cannot show a page: %s", error)
        status, problem = 503, "The store is failing. The server's log has the cause."
    response = page(request, PACKAGE, "problem.html", problem=problem)
    response.status_code = status
    return response
