"""Runs the measures with a progress bar, and lays the figures out."""

import platform
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

import psutil
from msgspec import Struct
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from edge_app.bench.figure import Figure, Plan
from edge_app.bench.measures import all_figures

VERDICTS = {True: "[green]met", False: "[red]NOT MET", None: "[dim]unsure"}


class Figures(Struct):
    machine: str
    figures: list[Figure]
    format_version: int = 1


def measure(
    measures: Collection[str], frames: int, hours: float, drives: Sequence[Path]
) -> Figures:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with (
        tempfile.TemporaryDirectory() as scratch,
        # Redrawn only between frames: a drawing thread would delay the emulators.
        Progress(
            *columns,
            console=console,
            auto_refresh=False,
            transient=True,
            disable=not console.is_terminal,
        ) as progress,
    ):
        task = progress.add_task("", total=1)

        def show(stage: str, share_done: float) -> None:
            if not console.is_terminal and share_done == 0:
                console.print(f"{stage}...")
            progress.update(task, description=stage, completed=min(share_done, 0.99), refresh=True)

        figures = list(all_figures(Plan(Path(scratch), measures, frames, hours, drives, show)))
    cores, python = psutil.cpu_count(), platform.python_version()
    return Figures(f"{platform.machine()}, {cores} cores, Python {python}", figures)


def print_figures(report: Figures) -> None:
    table = Table("Measure", box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in ("SafeGap", "Floor", "Baseline"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("Target", no_wrap=True)
    table.add_column(no_wrap=True)
    for each in report.figures:
        values = (_amount(value, each.unit) for value in (each.safegap, each.floor, each.baseline))
        table.add_row(each.name, *values, each.target, VERDICTS[each.met] if each.target else "")
    console = Console(highlight=False)
    console.print(f"{report.machine}; emulated sensors\n")
    console.print(table)
    notes = [each.note for each in report.figures if each.note]
    if any(each.target and each.met is None for each in report.figures):
        notes.append("unsure: the run was too short, or the machine too busy, to judge by")
    if notes:
        console.print("", *notes, sep="\n", style="dim")


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"
