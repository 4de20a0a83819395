"""What `safegap replay` shows: progress and problems on standard error, then a total."""

import json
from collections import Counter
from pathlib import Path
from time import monotonic
from typing import Any, Self

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from edge_app.drives.batch import Outcome
from edge_app.drives.search import Job, Plan
from edge_app.wording import counted, printable

PLAIN_LINE_EVERY_S = 2.0
HARSH_KINDS = ("acceleration", "braking", "cornering")


class Report:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.drives: list[dict[str, Any]] = []
        self.failures: list[dict[str, str]] = []
        self._sounded: Counter[str] = Counter()
        self._held_back: Counter[str] = Counter()
        self._model_notes: list[str] = []
        self._done = 0
        self._started_s = self._shown_s = monotonic()
        self._elapsed_s = 0.0
        self._console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("Replaying"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        # By size, as one drive can be a hundred times as long as the next.
        total_bytes = sum(job.size_bytes for job in plan.jobs)
        self._task = self._bar.add_task(self._count(), total=total_bytes)

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._bar.start()
        for path, message in self._plan.failures:
            self._fail(path, message)
        return self

    def __exit__(self, *_: object) -> None:
        self._elapsed_s = monotonic() - self._started_s
        if self._console.is_interactive:
            self._bar.stop()

    def add(self, job: Job, outcome: Outcome) -> None:
        if isinstance(outcome, str):
            self._fail(job.path, outcome)
        else:
            for note in outcome.model_notes:
                if note not in self._model_notes:
                    self._model_notes.append(note)
                    self._say(f"note: {note}")
            for note in outcome.notes:
                self._say(f"note: {job.path}: {note}")
            self._sounded.update(outcome.summary.alerts_sounded)
            self._held_back.update(outcome.summary.alerts_held_back)
            self.drives.append(
                {
                    "path": str(job.path),
                    "folder": str(job.folder),
                    "duration_s": outcome.summary.duration_s,
                    "distance_km": outcome.summary.distance_km,
                    "harsh_events": outcome.summary.harsh_events,
                    "matches_live_run": outcome.matches_live_run,
                }
            )
        self._done += 1
        self._bar.update(self._task, advance=job.size_bytes, description=self._count())
        if not self._console.is_interactive and monotonic() - self._shown_s >= PLAIN_LINE_EVERY_S:
            self._shown_s = monotonic()
            self._say(f"Replaying: {self._count()}")

    def as_json(self) -> str:
        total = {
            "drives": len(self.drives),
            "failed": len(self.failures),
            "passed_over": self._plan.passed_over,
            "duration_s": round(self._sum("duration_s"), 3),
            "distance_km": round(self._sum("distance_km"), 4),
            "alerts_sounded": dict(sorted(self._sounded.items())),
            "alerts_held_back": dict(sorted(self._held_back.items())),
            "harsh_events": {kind: self._harsh(kind)[0] for kind in HARSH_KINDS},
            "harsh_events_unknown_drives": {kind: self._harsh(kind)[1] for kind in HARSH_KINDS},
            "elapsed_s": round(self._elapsed_s, 3),
            "times_real_time": round(self._times_real_time(), 1),
            "notes": self._model_notes,
            "results": sorted(self.drives, key=lambda drive: drive["path"]),
            "failures": sorted(self.failures, key=lambda failure: failure["path"]),
        }
        return json.dumps(total, indent=2)

    def as_text(self, out: Path) -> str:
        lines = [
            f"Replayed {counted(len(self.drives), 'drive')}: {_span(self._sum('duration_s'))}, "
            f"{self._sum('distance_km'):,.1f} km, in {_span(self._elapsed_s)} "
            f"({self._times_real_time():,.0f}x real time)"
        ]
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self._sounded.most_common())
        lines.append(
            f"Alerts: {self._sounded.total():,} sounded{f' ({kinds})' if kinds else ''}, "
            f"{self._held_back.total():,} held back"
        )
        lines.append(f"Harsh events: {', '.join(map(self._harsh_text, HARSH_KINDS))}")
        matches = Counter(drive["matches_live_run"] for drive in self.drives)
        if compared := matches[True] + matches[False]:
            lines.append(
                f"Same as the live run: {matches[True]} of {counted(compared, 'trip log')}"
            )
        if self._plan.passed_over:
            lines.append(f"Passed over: {counted(self._plan.passed_over, 'other file')}")
        if self.failures:
            lines.append(f"Failed: {len(self.failures):,}, named above")
        lines.append(f"Results: {self.drives[0]['folder'] if len(self.drives) == 1 else out}")
        return "\n".join(map(printable, lines))

    def _harsh(self, kind: str) -> tuple[int | None, int]:
        """The count in the drives that could show any, and how many drives could not."""
        counts = [drive["harsh_events"].get(kind) for drive in self.drives]
        known = [count for count in counts if count is not None]
        return sum(known) if known else None, len(counts) - len(known)

    def _harsh_text(self, kind: str) -> str:
        count, unknown = self._harsh(kind)
        if count is None:
            return f"{kind} unknown"
        return f"{kind} {count:,}" + f" (unknown in {counted(unknown, 'drive')})" * bool(unknown)

    def _sum(self, key: str) -> float:
        return float(sum(drive[key] for drive in self.drives))

    def _times_real_time(self) -> float:
        return self._sum("duration_s") / max(self._elapsed_s, 1e-3)

    def _count(self) -> str:
        return f"{self._done:,} of {counted(len(self._plan.jobs), 'drive')}"

    def _fail(self, path: Path, message: str) -> None:
        self.failures.append({"path": str(path), "error": message})
        self._say(f"safegap: {message}")

    def _say(self, line: str) -> None:
        if self._console.is_interactive:
            self._console.out(printable(line), highlight=False)
        else:
            click.echo(printable(line), err=True)


def _span(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s"
