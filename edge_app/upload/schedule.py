"""When passes run: once, until a deadline, or for as long as the service lives."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from threading import Event, Thread

from edge_app.upload.backoff import Backoff
from edge_app.upload.outbox import Report, unsent_trips
from edge_app.upload.sender import Sender

LOOK_EVERY_S = 3.0  # A trip is sealed about a minute before the power goes.
HEARTBEAT_EVERY_S = 900.0


def send_within(sender: Sender, log_dir: Path, stop: Event, limit_s: float) -> Report:
    """Passes run in a thread, as no socket timeout bounds a DNS look-up or a trickling answer."""
    outcome: Future[Report] = Future()

    def work() -> None:
        try:
            backoff = Backoff()
            # The network may only now be coming up, so the time is used to the end.
            while sender.run().problem and sender.may_recover:
                if stop.wait(backoff.delay_s(sender.retry_after_s)):
                    break
            outcome.set_result(sender.report)
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()
    try:
        return outcome.result(limit_s)
    except TimeoutError:
        stop.set()
    report = sender.report
    report.problem = report.problem or f"the {limit_s:g} s ran out; run it again to resume"
    report.waiting = len(unsent_trips(log_dir))
    return report


def watch(
    new_sender: Callable[[], Sender], log_dir: Path, stop: Event, show: Callable[[Report], None]
) -> None:
    backoff = Backoff(first_s=5.0)
    while not stop.is_set():
        known = {trip.name for trip in unsent_trips(log_dir)}
        sender = new_sender()
        report = sender.run()
        show(report)
        if report.sent or not (report.problem or report.failed):
            backoff.reset()
        stop.wait(sender.retry_after_s)
        wait_s = backoff.delay_s() if report.problem or report.failed else HEARTBEAT_EVERY_S
        due_s = time.monotonic() + wait_s
        while time.monotonic() < due_s and not stop.wait(LOOK_EVERY_S):
            if unsent_trips(log_dir, but=known):
                # The car has just parked, perhaps on its home network: try at once, and often.
                backoff.reset()
                break
