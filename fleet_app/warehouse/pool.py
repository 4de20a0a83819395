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
# An hour of driving takes about 2 s. The least allows for a small file that unpacks to a large one.
LEAST_PATIENCE_S = 600
PATIENCE_S_PER_MB = 60

Result = TypeVar("Result")


class Workers(NamedTuple):
    executor: Executor
    size: int
    deaths: tuple[type[BaseException], ...]  # How this executor says that a worker died.
    is_ours: bool = True  # Whether leaving it ends the workers.


Lost = tuple[Task, Failure]  # A task that gave no answer, and its fate if that happens alone too.


def map_trips(
    work: Callable[..., Result],
    tasks: Iterable[tuple[Task, Failure | None]],
    task_count: int,
    cluster: str | None = None,
    workers: int | None = None,
) -> Generator[tuple[Task, Result | Failure], None, None]:
    """In any order. A task that comes with a failure is passed through, and not run."""
    queue = iter(tasks)
    suspects: list[Lost] = []

    def start() -> AbstractContextManager[Workers]:
        return _on_cluster(cluster) if cluster else _here(min(workers or cores(), task_count))

    while task_count:
        with start() as pool:
            # A death or a stall fails every task under way. Run alone, only the guilty one does.
            while suspects:
                (task, _), lost = suspects.pop(), list[Lost]()
                yield from _until_a_loss(pool, work, iter([(task, None)]), lost)
                if lost:
                    yield lost[0]
                    break
            else:
                yield from _until_a_loss(pool, work, queue, suspects)
                if not suspects:
                    return


def _until_a_loss(
    pool: Workers,
    work: Callable[..., Result],
    queue: Iterator[tuple[Task, Failure | None]],
    lost: list[Lost],
) -> Iterator[tuple[Task, Result | Failure]]:
    running: dict[Future[Result | Failure], Task] = {}

    def has_room() -> bool:
        queued_bytes = sum(task.carried_bytes for task in running.values())
        return len(running) < QUEUED_PER_WORKER * pool.size and queued_bytes < MAX_QUEUED_BYTES

    while True:
        while not lost and has_room() and (item := next(queue, None)):
            task, failure = item
            if failure:
                yield task, failure
                continue
            try:
                running[pool.executor.submit(attempt, work, task)] = task
            except pool.deaths:
                lost.append((task, KILLED))
        if not running:
            return
        patience_s = max(map(_patience_s, running.values()))
        if not (done := wait(running, patience_s, FIRST_COMPLETED).done):
            stall = f"gave no answer in {patience_s / 60:,.0f} min"
            if not pool.is_ours:  # The stuck workers would fail sound trips too.
                files = ", ".join(task.source["file"] for task in running.values())
                raise SafeGapError(
                    f"the cluster {stall} on {files}; restart its workers, or leave out --cluster"
                )
            failure = Failure(f"its worker {stall}; check the file and its disk, and retry", True)
            lost += [(task, failure) for task in running.values()]
            return
        for future in done:
            task = running.pop(future)
            try:
                yield task, future.result()
            except pool.deaths:
                lost.append((task, KILLED))


def _patience_s(task: Task) -> float:
    size_bytes: int = task.source["size_bytes"] or 0
    return LEAST_PATIENCE_S + PATIENCE_S_PER_MB * size_bytes / 1e6


def _software() -> str:
    return f"SafeGap {version('safegap')} with table format {FORMAT_VERSION}"


@contextmanager
def _here(size: int) -> Iterator[Workers]:
    with stoppable_pool(size) as executor:
        try:  # Or workers that cannot start at all would have every trip blamed in turn.
            with starting_workers():
                trials = [executor.submit(_software) for _ in range(size)]
            for trial in trials:
                trial.result(LEAST_PATIENCE_S)
        except (BrokenProcessPool, TimeoutError):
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
        executor = client.get_executor(pure=False)
        try:
            yield Workers(executor, size, (distributed.KilledWorker,), is_ours=False)
        except (CancelledError, distributed.comm.CommClosedError):
            raise SafeGapError(f"the cluster at {address} went away; start it again") from None
