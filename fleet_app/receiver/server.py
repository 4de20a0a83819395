"""Runs the receiver: its socket, its TLS, its dashboard, and its work in the background."""

import gc
import logging
import shlex
import signal
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread

import uvicorn

from edge_app.errors import SafeGapError
from fleet_app.dashboard.access import Access
from fleet_app.dashboard.app import add_dashboard
from fleet_app.dashboard.settings import Settings
from fleet_app.privacy.retention import keep_expiring
from fleet_app.receiver.api import build_app
from fleet_app.receiver.pieces import Pieces
from fleet_app.receiver.store import Store
from fleet_app.warehouse.background import keep_ingesting

SWEEP_EVERY_S = 3600.0
MAX_CONNECTIONS = 500  # Beyond these it answers 503, well before it runs out of file handles.

log = logging.getLogger(__name__)


def run_server(
    root: Path,
    store: Store,
    host: str,
    port: int,
    max_trip_bytes: int,
    cert: Path | None = None,
    key: Path | None = None,
    settings: Settings | None = None,
    on_listening: Callable[[str], None] | None = None,
) -> None:
    """`on_listening` gets the server's address, and then tells the user how to get in."""
    logging.basicConfig(stream=sys.stdout, format="%(message)s")
    logging.getLogger("fleet_app").setLevel(logging.INFO)
    pieces = Pieces(store, max_trip_bytes)
    app = build_app(store, pieces)
    add_dashboard(app, root, settings or Settings())
    config = uvicorn.Config(
        app,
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
    url = f"{'https' if cert else 'http'}://{shown}:{listener.getsockname()[1]}"
    # Uvicorn raises the signal again once it has stopped, which would skip the exits below.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with keep_ingesting(root), keep_expiring(root):
        log.info("Receiving at %s", url)
        if on_listening:
            on_listening(url)
        elif Access(store.registry).has_password():
            log.info("The dashboard is at the same address.")
        else:
            log.info(
                "The dashboard, at the same address, is closed until you run: "
                "safegap fleet password --store %s",
                shlex.quote(str(root)),
            )
        gc.freeze()  # Or each full collection stalls a page while it goes over every import.
        uvicorn.Server(config).run([listener])


def _keep_sweeping(pieces: Pieces) -> None:
    while True:
        time.sleep(SWEEP_EVERY_S)
        try:
            pieces.sweep()
        except OSError as error:
            log.error("cannot clear old pieces: %s", error)
