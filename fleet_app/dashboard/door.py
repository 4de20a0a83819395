"""Stands before every page. Whatever is not named here as open needs a session."""

from asyncio import Semaphore
from contextlib import AsyncExitStack
from urllib.parse import urlencode

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fleet_app.dashboard.settings import Settings

COOKIE = "safegap_session"
# Pages share the uploads' 40 threads. The rest wait their turn here, where waiting takes none.
STAFF_PAGES_AT_ONCE, OPEN_PAGES_AT_ONCE = 4, 2


class Door:
    def __init__(self, app: ASGIApp, pages: FastAPI, settings: Settings) -> None:
        self._receiver, self._pages, self._settings = app, pages, settings
        self._staff_turns = Semaphore(STAFF_PAGES_AT_ONCE)
        self._open_turns = Semaphore(OPEN_PAGES_AT_ONCE)
        self._session_checks = CapacityLimiter(2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith("/v1/"):
            await self._receiver(scope, receive, send)
            return
        request, path = Request(scope), scope["path"]
        request.state.logged_in = False
        async with AsyncExitStack() as turn:

            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    await turn.aclose()  # The work is done. A slow download keeps nobody waiting.
                    headers = MutableHeaders(scope=message)
                    headers.update(self._settings.headers(path))
                    headers.setdefault("Cache-Control", "no-store")
                await send(message)

            answer: ASGIApp = self._pages
            if request.method != "GET" and _is_from_another_site(request):
                answer = PlainTextResponse("That form is another site's; use this one's.", 403)
            elif path == "/login":
                pass  # It takes turns of its own.
            elif path.startswith(("/d/", "/static/")):
                await turn.enter_async_context(self._open_turns)
            elif await self._has_session(request):
                request.state.logged_in = True
                await turn.enter_async_context(self._staff_turns)
            else:
                answer = _to_login(request)
            await answer(scope, receive, send_with_headers)

    async def _has_session(self, request: Request) -> bool:
        key, access = request.cookies.get(COOKIE), self._pages.state.fleet.access
        limiter = self._session_checks
        return bool(key and await to_thread.run_sync(access.is_session, key, limiter=limiter))


def _is_from_another_site(request: Request) -> bool:
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


def _to_login(request: Request) -> Response:
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    wanted = f"{path}?{query}" if query else path
    comes_back = request.method == "GET" and wanted != "/"
    return RedirectResponse(
        f"/login?{urlencode({'next': wanted})}" if comes_back else "/login", 303
    )
