"""The receiver's routes. None of them gives out a trip."""

import asyncio
import logging
from collections.abc import AsyncIterator

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from edge_app.errors import SafeGapError
from edge_app.upload import protocol
from edge_app.upload.protocol import Manifest, Wanted, sign, sign_bytes
from fleet_app.receiver.heartbeats import record_heartbeat, take_farewell
from fleet_app.receiver.pieces import Pieces
from fleet_app.receiver.placements import signed_schedule
from fleet_app.receiver.registry import Holder
from fleet_app.receiver.store import Rejected, Store, trip_number

BODY_LIMIT_S = 300.0  # A piece at 7 kbit/s.
STORAGE_RETRY_S = 30

log = logging.getLogger(__name__)


def build_app(store: Store, pieces: Pieces) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for kind in (SafeGapError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)

    async def admit(request: Request, unit: str, even_revoked: bool = False) -> Holder:
        """It runs before any of the body is read."""
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        sender = await run_in_threadpool(store.registry.holder, token)
        if sender is None or (sender.revoked and not even_revoked):
            raise Rejected(401, "the token is unknown or revoked; add one for this unit")
        if sender.unit != unit:
            raise Rejected(403, f"the token is for unit {sender.unit}; use this unit's own")
        return sender

    @app.post("/v1/units/{unit}/heartbeat")
    async def heartbeat(unit: str, request: Request) -> Response:
        sender = await admit(request, unit)
        body = await read_body(request)
        await run_in_threadpool(record_heartbeat, store.registry, sender, body, "network")
        heard = msgspec.structs.asdict(sign_bytes(sender.key, "heard", unit, body))
        schedule = await run_in_threadpool(signed_schedule, store.registry, [sender])
        return _json(200, heard | {"schedule": schedule})

    @app.post("/v1/units/{unit}/revoke")
    async def revoke(unit: str, request: Request) -> Response:
        # A revoked token changes nothing here, but its unit may have missed the first answer.
        sender = await admit(request, unit, even_revoked=True)
        body = await read_body(request)
        taken = await run_in_threadpool(take_farewell, store.registry, sender, body, "network")
        return _json(200, sign_bytes(sender.key, "revoked" if taken else "void", unit, body))

    @app.put("/v1/units/{unit}/pieces/{sha256}")
    async def piece(unit: str, sha256: str, request: Request) -> Response:
        await admit(request, unit)
        with store.scratch() as path:
            with path.open("xb") as file:
                async for block in _stream(request, protocol.PIECE_BYTES):
                    file.write(block)
            await run_in_threadpool(pieces.keep, unit, sha256, path)
        return Response(status_code=204)

    @app.post("/v1/units/{unit}/trips/{name}")
    async def trip(unit: str, name: str, request: Request) -> Response:
        sender = await admit(request, unit)
        trip_number(unit, name)
        try:
            manifest = msgspec.json.decode(await read_body(request), type=Manifest)
        except (ValueError, RecursionError):
            raise Rejected(400, "that is no manifest; send sha256, size_bytes and pieces") from None
        if missing := await run_in_threadpool(pieces.offer, sender, name, manifest):
            return _json(202, Wanted(missing))
        return _json(200, sign(sender.key, "receipt", name, manifest.sha256, manifest.size_bytes))

    return app


async def _stream(request: Request, limit_bytes: int) -> AsyncIterator[bytes]:
    """Counts what arrives, as a chunked body declares no length."""
    deadline_s = asyncio.get_running_loop().time() + BODY_LIMIT_S
    blocks = request.stream()
    size_bytes = 0
    while True:
        try:
            async with asyncio.timeout_at(deadline_s):
                block = await anext(blocks, None)
        except TimeoutError:
            raise Rejected(408, "the body came too slowly; send it again") from None
        if block is None:
            return
        size_bytes += len(block)
        if size_bytes > limit_bytes:
            raise Rejected(413, f"the body is over {limit_bytes} bytes; send less at a time")
        yield block


async def read_body(request: Request, limit_bytes: int = protocol.MAX_MESSAGE_BYTES) -> bytes:
    return b"".join([block async for block in _stream(request, limit_bytes)])


def _json(status: int, content: object, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=408)  # Nobody is left to read it.
    if isinstance(error, Rejected):
        log.warning("refused with %d: %s", error.status, error)
        challenge = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
        return _json(error.status, {"error": str(error)}, challenge)
    log.error("cannot store: %s", error)
    problem = {"error": "the store is failing; read the receiver's log"}
    return _json(503, problem, {"Retry-After": str(STORAGE_RETRY_S)})
