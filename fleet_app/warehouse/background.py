"""Ingests uploads while the server runs, in processes that yield the cores to it."""

import logging
import os
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from edge_app.worker_pool import stoppable_pool
from fleet_app.warehouse.catalogue import open_catalogue
from fleet_app.warehouse.ingest import Ingested, ingest_pending

POLL_S = 0.5
RETRY_AFTER_S = 60.0  # For trips that a disk or S3 failure left waiting.
NICENESS = 10  # At 19, other work on the machine can starve it altogether.

log = logging.getLogger(__name__)


@contextmanager
def keep_ingesting(root: Path) -> Iterator[None]:
    stop = Event()
    thread = Thread(target=_watch, args=(root, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _watch(root: Path, stop: Event) -> None:
    registry, tried, retry_s = None, None, 0.0
    while not stop.wait(POLL_S):
        try:
            registry = registry or open_catalogue(root)
            sql = "SELECT max(rowid) AS newest FROM sources WHERE state = 'waiting'"
            newest = registry.query(sql)[0]["newest"]
            is_due = newest != tried or time.monotonic() >= retry_s
            tried = newest
            if newest is not None and is_due:
                _ingest(root, stop)
                retry_s = time.monotonic() + RETRY_AFTER_S
        except Exception as error:  # Nothing here may end the watch: the trips are still waiting.
            log.error("cannot ingest: %s", error)
            stop.wait(RETRY_AFTER_S)


def _ingest(root: Path, stop: Event) -> None:
    """Merging tables is heavy too, so the whole ingest has a process, which a stop just kills."""
    with stoppable_pool(1) as pool:
        pool.submit(os.nice, NICENESS)  # Its own workers inherit this.
        future = pool.submit(ingest_pending, root)
        while not wait([future], POLL_S).done:
            if stop.is_set():
                return
        _report(future.result())


def _report(result: Ingested) -> None:
    if result.trips:
        log.info("ingested trips: %d", result.trips)
    for problem in result.set_aside:
        log.warning("set aside %(file)s: %(reason)s", problem)
    for problem in result.failed:
        log.error("cannot ingest %(file)s: %(reason)s", problem)
