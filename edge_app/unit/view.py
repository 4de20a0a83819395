"""The demo's live view of a unit's events: a panel on a terminal, plain lines anywhere else."""

from rich.console import Console
from rich.live import Live

from edge_app.core.outputs import Segment, Summary
from edge_app.unit.journal import Event, Snapshot, describe, describe_protection
from edge_app.unit.panel import one_line, panel
from edge_app.unit.status import StatusBoard

PLAIN_PERIOD_S = 2


class LiveView:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._live = Live(console=console, auto_refresh=False) if console.is_terminal else None
        self._board = StatusBoard()
        self._time_s = 0.0
        self._cnn_verdicts: list[bool] = []
        self._printed_s = -PLAIN_PERIOD_S
        if self._live:
            self._live.start()

    def add(self, event: Event) -> None:
        self._board.add(event)
        if isinstance(event, Snapshot):
            self._time_s = event.time_s
            self._show(event)
        elif isinstance(event, Segment) and event.cnn_probability is not None:
            self._cnn_verdicts.append(event.cnn_probability >= 0.5)
        elif not self._live and (line := describe(event)):
            self._print(line)

    def close(self) -> None:
        if self._live:
            self._live.stop()
        if summary := self._board.last_trip:
            self._print_summary(summary)

    def _show(self, now: Snapshot) -> None:
        status = self._board.status(now.t_ns, now)
        if self._live:
            self._live.update(panel(status), refresh=True)
        elif now.time_s - self._printed_s >= PLAIN_PERIOD_S:
            self._printed_s = int(now.time_s)
            self._print(one_line(status, now))

    def _print(self, line: str) -> None:
        self._console.print(f"{self._time_s:5.1f} s  {line}", soft_wrap=True)

    def _print_summary(self, summary: Summary) -> None:
        verdicts = self._cnn_verdicts
        by_cnn = f"{sum(verdicts)} of {len(verdicts)} segments aggressive"
        self._console.print("\nTrip summary", style="bold")
        for name, value in (
            ("Driven", f"{summary.distance_km:.2f} km in {summary.duration_s:.0f} s"),
            ("Protected", describe_protection(summary)),
            ("Rules", f"{summary.aggressive_rows} of {summary.known_rows} seconds aggressive"),
            ("CNN", by_cnn if verdicts else "no verdicts"),
            ("Sounded", _counts(summary.alerts_sounded)),
            ("Held back", _counts(summary.alerts_held_back)),
        ):
            self._console.print(f"  {name:<10} {value}", soft_wrap=True)


def _counts(alerts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in alerts.items()) or "none"
