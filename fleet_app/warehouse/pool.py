"""Maps a function over trips, on this machine's cores or on a Dask cluster, in bounded memory."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from importlib.metadata import version
from typing import NamedTuple, TypeVar

from edge_app.errors import SafeGapError
from edge_app.worker_pool import cores, starting_workers, stoppable_pool
from fleet_app.extras import require_extras
from fleet_app.tables.schema import FORMAT_VERSION
from fleet_app.warehouse.task import Failure, Task, attempt

QUEUED_PER_WORKER = 2
MAX_QUEUED_BYTES = 256_000_000  # Of raw files that travel with their tasks.
CLUSTER_WAIT_S = 10
KILLED = Failure("it killed its worker, perhaps for lack of memory; free some and retry", True)

Result = TypeVar("Result")


class Workers(NamedTuple):
    executor: Executor
    size: int
    deaths: tuple[type[BaseException], ...]  # How this executor says that a worker died.


def map_trips(
    work: Callable[..., Result],
    tasks: Iterable[tuple[Task, Failure | None]],
    task_count: int,
    cluster: str | None = None,
    workers: int | None = None,
) -> Generator[tuple[Task, Result | Failure], None, None]:
    """In any order. A task that comes with a failure is passed through, and not run."""
    queue = iter(tasks)
    suspects: list[Task] = []

    def start() -> AbstractContextManager[Workers]:
        return _on_cluster(cluster) if cluster else _here(min(workers or cores(), task_count))

    while task_count:
        with start() as pool:
            # A death fails every task that was under way. Run alone, only the guilty one dies.
            while suspects:
                task, died = suspects.pop(), list[Task]()
                yield from _until_a_death(pool, work, iter([(task, None)]), died)
                if died:
                    yield task, KILLED
                    break
            else:
                yield from _until_a_death(pool, work, queue, suspects)
                if not suspects:
                    return


def _until_a_death(
    pool: Workers,
    work: Callable[..., Result],
    queue: Iterator[tuple[Task, Failure | None]],
    died: list[Task],
) -> Iterator[tuple[Task, Result | Failure]]:
    running: dict[Future[Result | Failure], Task] = {}

    def has_room() -> bool:
        queued_bytes = sum(task.carried_bytes for task in running.values())
        return len(running) < QUEUED_PER_WORKER * pool.size and queued_bytes < MAX_QUEUED_BYTES

    while True:
        while not died and has_room() and (item := next(queue, None)):
            task, failure = item
            if failure:
                yield task, failure
                continue
            try:
                running[pool.executor.submit(attempt, work, task)] = task
            except pool.deaths:
                died.append(task)
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            try:
                yield task, future.result()
            except pool.deaths:
                died.append(task)


def _software() -> str:
    return f"SafeGap {version('safegap')} with table format {FORMAT_VERSION}"


@contextmanager
def _here(size: int) -> Iterator[Workers]:
    with stoppable_pool(size) as executor:
        try:  # Or workers that cannot start at all would have every trip blamed in turn.
            with starting_workers():
                trials = [executor.submit(_software) for _ in range(size)]
            for trial in trials:
                trial.result()
        except BrokenProcessPool:
            raise SafeGapError("no worker process could start; free some memory") from None
        yield Workers(executor, size, (BrokenProcessPool,))


@contextmanager
def _on_cluster(address: str) -> Iterator[Workers]:
    require_extras("--cluster", cluster=("distributed",))
    dask, distributed = import_module("dask"), import_module("distributed")

    try:
        client = distributed.Client(address, timeout=CLUSTER_WAIT_S, set_as_default=False)
    except (OSError, ValueError):
        raise SafeGapError(
            f"no Dask scheduler answers at {address}; give its address as tcp://HOST:PORT"
        ) from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}):
        try:
            client.wait_for_workers(1, CLUSTER_WAIT_S)
            found = set(client.run(_software).values())
        except Exception as error:
            found = {repr(error)}
        if found != {_software()}:
            raise SafeGapError(
                f"the workers at {address} gave {', '.join(sorted(found))}; "
                f"start some that have {_software()} and its fleet extra"
            )
        size = sum(client.nthreads().values())
        try:
            yield Workers(client.get_executor(pure=False), size, (distributed.KilledWorker,))
        except (CancelledError, distributed.comm.CommClosedError):
            raise SafeGapError(f"the cluster at {address} went away; start it again") from None
