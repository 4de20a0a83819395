"""Runs the receiver: its socket, its TLS, and the sweep of abandoned pieces."""

import logging
import socket
import sys
import time
from pathlib import Path
from threading import Thread

import uvicorn

from edge_app.errors import SafeGapError
from fleet_app.receiver.api import build_app
from fleet_app.receiver.pieces import Pieces
from fleet_app.receiver.store import Store

SWEEP_EVERY_S = 3600.0
MAX_CONNECTIONS = 500  # Beyond these it answers 503, well before it runs out of file handles.

log = logging.getLogger(__name__)


def run_server(
    store: Store, host: str, port: int, max_trip_bytes: int, cert: Path | None, key: Path | None
) -> None:
    logging.basicConfig(stream=sys.stdout, format="%(message)s")
    logging.getLogger("fleet_app").setLevel(logging.INFO)
    pieces = Pieces(store, max_trip_bytes)
    config = uvicorn.Config(
        build_app(store, pieces),
        ssl_certfile=cert,
        ssl_keyfile=key,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError:
        raise SafeGapError(
            f"{cert} and {key} are not a PEM certificate and its key; check both"
        ) from None
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SafeGapError(f"cannot listen: {error.strerror}; change --host or --port") from None
    # Connections inherit this. Without it each answer waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    pieces.sweep()
    Thread(target=_keep_sweeping, args=(pieces,), daemon=True).start()
    shown = f"[{host}]" if ":" in host else host
    log.info("Receiving at http%s://%s:%d", "s" if cert else "", shown, listener.getsockname()[1])
    uvicorn.Server(config).run([listener])


def _keep_sweeping(pieces: Pieces) -> None:
    while True:
        time.sleep(SWEEP_EVERY_S)
        try:
            pieces.sweep()
        except OSError as error:
            log.error("cannot clear old pieces: %s", error)
