"""Logging in and out."""

import re
import time
from math import ceil
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from fleet_app.dashboard.access import LIFETIMES
from fleet_app.dashboard.context import PACKAGE, Site, page
from fleet_app.dashboard.door import COOKIE
from fleet_app.receiver.api import read_body

FREE_TRIES, LONGEST_WAIT_S, FORGET_AFTER_S = 3, 300, 3600
MAX_FORM_BYTES = 16_000
OWN_ADDRESS = re.compile(r"/([a-z][a-z./-]*)?(\?[!-~]*)?")  # So never //host, nor /\host.

router = APIRouter()


class Attempts:
    """After a few wrong passwords from one address, each further one doubles its wait."""

    def __init__(self) -> None:
        self.one_at_a_time = CapacityLimiter(1)
        self._tried: dict[str, tuple[int, float]] = {}  # How often, and when last.

    def wait_s(self, address: str, now_s: float) -> int:
        """0 lets it try. The try counts at once, so that many together gain nothing."""
        self._tried = {a: t for a, t in self._tried.items() if now_s - t[1] < FORGET_AFTER_S}
        count, last_s = self._tried.get(address, (0, now_s))
        if count >= FREE_TRIES:
            due_s = last_s + min(2 << (count - FREE_TRIES), LONGEST_WAIT_S)
            if due_s > now_s:
                return ceil(due_s - now_s)
        self._tried[address] = count + 1, now_s
        return 0

    def forgive(self, address: str) -> None:
        self._tried.pop(address, None)


@router.get("/login")
async def login_page(request: Request, site: Site, next: str = "/", once: str = "") -> Response:
    if not once:
        return await _form(request, site, next)
    limiter = request.app.state.attempts.one_at_a_time
    if session := await to_thread.run_sync(site.access.redeem, once, limiter=limiter):
        return _let_in(request, session, next)
    return await _form(request, site, next, 403, "That link has been used, or has expired.")


@router.post("/login")
async def log_in(request: Request, site: Site) -> Response:
    form = dict(parse_qsl((await read_body(request, MAX_FORM_BYTES)).decode(errors="replace")))
    attempts, wanted = request.app.state.attempts, form.get("next", "/")
    address = request.client.host if request.client else ""
    if wait_s := attempts.wait_s(address, time.monotonic()):
        problem = f"Too many wrong passwords. Try again in {wait_s} s."
        response = await _form(request, site, wanted, 429, problem)
        response.headers["Retry-After"] = str(wait_s)
        return response
    password, limiter = form.get("password", ""), attempts.one_at_a_time
    if session := await to_thread.run_sync(site.access.log_in, password, limiter=limiter):
        attempts.forgive(address)
        return _let_in(request, session, wanted)
    return await _form(request, site, wanted, 403, "That is not the password.")


@router.post("/logout")
def log_out(request: Request, site: Site) -> Response:
    site.access.log_out(request.cookies[COOKIE])
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response


async def _form(
    request: Request, site: Site, wanted: str, status: int = 200, problem: str = ""
) -> Response:
    limiter = request.app.state.attempts.one_at_a_time
    is_set = await to_thread.run_sync(site.access.has_password, limiter=limiter)
    response = page(request, PACKAGE, "login.html", is_set=is_set, wanted=wanted, problem=problem)
    response.status_code = status
    return response


def _let_in(request: Request, session: str, wanted: str) -> Response:
    response = RedirectResponse(wanted if OWN_ADDRESS.fullmatch(wanted) else "/", 303)
    # Where a proxy ends the TLS, only the browser's Origin shows it.
    origin = request.headers.get("Origin", "")
    response.set_cookie(
        COOKIE,
        session,
        max_age=int(LIFETIMES["session"].total_seconds()),
        secure=request.scope["scheme"] == "https" or origin.startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response
