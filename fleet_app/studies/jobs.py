"""Runs a study's independent jobs, here or in worker processes."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from edge_app.errors import SafeGapError
from edge_app.worker_pool import cores, starting_workers, stoppable_pool

Key = TypeVar("Key")
Outcome = TypeVar("Outcome")


def as_they_finish(
    jobs: Mapping[Key, Callable[[], Outcome]], most_workers: int
) -> Iterator[tuple[Key, Outcome]]:
    """They start in the order given. Under two workers are not worth starting."""
    workers = min(cores(), most_workers, len(jobs))
    if workers < 2:
        yield from ((key, job()) for key, job in jobs.items())
        return
    with stoppable_pool(workers) as pool:
        try:
            with starting_workers():
                keys = {pool.submit(job): key for key, job in jobs.items()}
            yield from ((keys[future], future.result()) for future in as_completed(keys))
        except BrokenProcessPool:
            raise SafeGapError("a worker was killed; free some memory, or give less data") from None
