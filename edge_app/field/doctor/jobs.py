"""Work that may hang, on threads that are left behind if it does."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

from edge_app.field.doctor.finding import Finding, Verdict, failed

Result = TypeVar("Result")


class Deadline:
    def __init__(self, limit_s: float) -> None:
        self._end_s = time.monotonic() + limit_s

    @property
    def left_s(self) -> float:
        return max(0.0, self._end_s - time.monotonic())

    def within(self, limit_s: float, sparing_s: float = 0.0) -> "Deadline":
        return Deadline(min(limit_s, self.left_s - sparing_s))

    def sees_end_of(self, job: Future[Result]) -> bool:
        return bool(wait([job], self.left_s).done)


def start(work: Callable[[], Result]) -> Future[Result]:
    """Not a ThreadPoolExecutor, whose threads Python waits for when it exits."""
    job: Future[Result] = Future()

    def run() -> None:
        try:
            job.set_result(work())
        except Exception as error:
            job.set_exception(error)

    Thread(target=run, daemon=True).start()
    return job


def finding_of(
    check: str, job: Future[Finding], deadline: Deadline, fix: str, if_late: Verdict = "FAIL"
) -> Finding:
    """A check that hangs or breaks costs its own line, and no other."""
    if not deadline.sees_end_of(job):
        return Finding(check, if_late, "gave no answer in time", fix)
    if error := job.exception():
        return failed(check, f"could not be checked: {error}", fix)
    return job.result()
