"""Spreads tasks over the cores, with progress."""

from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from edge_app.errors import SafeGapError
from edge_app.worker_pool import starting_workers, worker_pool
from fleet_app.progress import track

Result = TypeVar("Result")


def run_all(tasks: Sequence[Callable[[], Result]], doing: str) -> list[Result]:
    """The results come in the order of the tasks, however many cores there are."""
    pool = worker_pool()
    try:
        with starting_workers():
            futures = [pool.submit(task) for task in tasks]
        return [future.result() for future in track(futures, doing)]
    except BrokenProcessPool:
        raise SafeGapError(
            "a scoring process was killed, perhaps for lack of memory; free some and try again"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
