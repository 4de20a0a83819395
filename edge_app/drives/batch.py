"""Replays many drives on every core. One that fails does not stop the others.

Only this process writes files, so a worker can be stopped at any moment.
"""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from itertools import islice
from typing import TypeAlias

from edge_app.config import Config
from edge_app.drives.replay import Replayed, replay_in_memory
from edge_app.drives.results import remove_results, write_results
from edge_app.drives.search import Job, describe
from edge_app.errors import SafeGapError
from edge_app.worker_pool import cores, starting_workers, stoppable_pool

# Below this, starting a worker and loading its model takes longer than the work it would share.
BYTES_PER_WORKER = 1_000_000
# Enough to keep a worker busy on short drives; bounded, so that results do not pile up.
QUEUED_PER_WORKER = 4

Outcome: TypeAlias = Replayed | str  # A failure is one line that names the file.
Outcomes: TypeAlias = Generator[tuple[Job, Outcome], None, None]


def replay_all(jobs: Sequence[Job], config: Config | None, recorded: bool) -> Outcomes:
    """Yields each drive once its files are written. Closing it stops the workers."""
    workers = min(cores(), len(jobs), sum(job.size_bytes for job in jobs) // BYTES_PER_WORKER)
    outcomes: Outcomes
    if workers > 1:
        outcomes = _in_parallel(jobs, config, recorded, workers)
    else:
        outcomes = ((job, _attempt(job, config, recorded)) for job in jobs)
    with closing(outcomes):
        for job, outcome in outcomes:
            yield job, _store(job, outcome)


def _attempt(job: Job, config: Config | None, recorded: bool) -> Outcome:
    path = job.path
    try:
        return replay_in_memory(path, config, recorded, job.mapping)
    except SafeGapError as error:
        return str(error)
    except OSError as error:
        return describe(error, path)
    except Exception as error:
        return f"{path} could not be replayed ({error!r}); please report this, with the file"


def _store(job: Job, outcome: Outcome) -> Outcome:
    try:
        if isinstance(outcome, str):
            remove_results(job.folder)
        else:
            write_results(job.folder, outcome.files)
    except (SafeGapError, OSError) as error:
        problem = describe(error, job.folder) if isinstance(error, OSError) else error
        return f"{outcome if isinstance(outcome, str) else job.path}: {problem}"
    return outcome


def _in_parallel(
    jobs: Sequence[Job], config: Config | None, recorded: bool, workers: int
) -> Outcomes:
    waiting = iter(jobs)
    running: dict[Future[Outcome], Job] = {}

    def top_up() -> None:
        for job in islice(waiting, workers * QUEUED_PER_WORKER - len(running)):
            running[pool.submit(_attempt, job, config, recorded)] = job

    try:
        with stoppable_pool(workers) as pool:
            with starting_workers():
                top_up()
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                top_up()
    except BrokenProcessPool:
        raise SafeGapError(
            "a replay process was killed, perhaps for lack of memory; replay fewer drives at once"
        ) from None
