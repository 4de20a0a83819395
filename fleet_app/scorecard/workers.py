"""Spreads tasks over the cores, with progress."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from edge_app.errors import SafeGapError
from fleet_app.training.progress import track

Result = TypeVar("Result")


def run_all(tasks: Sequence[Callable[[], Result]], doing: str) -> list[Result]:
    """The results come in the order of the tasks, however many cores there are."""
    # Not a fork: numpy and the progress bar have threads.
    pool = ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), _start_worker)
    try:
        # Workers start here and inherit this, so Ctrl-C cannot catch one in its imports.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            futures = [pool.submit(task) for task in tasks]
        finally:
            signal.signal(signal.SIGINT, handler)
        return [future.result() for future in track(futures, doing)]
    except BrokenProcessPool:
        raise SafeGapError(
            "a scoring process was killed, perhaps for lack of memory; free some and try again"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
