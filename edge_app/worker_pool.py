"""A pool of worker processes that leave Ctrl-C to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager


def worker_pool(workers: int | None = None) -> ProcessPoolExecutor:
    # Not a fork: numpy, the CNN's runtime and the progress bar have threads.
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)


@contextmanager
def stoppable_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """Leaving it stops whatever is still running, at once."""
    pool = worker_pool(workers)
    try:
        yield pool
    finally:
        for worker in list(pool._processes.values()):  # `kill_workers` needs Python 3.14.
            worker.kill()  # SIGTERM would not reach one that is stopped.
        # Or the pool would wait for ever for the rest of a result that was half sent.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def starting_workers() -> Iterator[None]:
    """Workers that start within this inherit it, so Ctrl-C cannot catch one in its imports."""
    if threading.current_thread() is not threading.main_thread():  # Only it may set a handler.
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
