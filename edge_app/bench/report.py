"""Runs every measurement, and lays the figures out."""

import platform
import tempfile
from collections.abc import Sequence
from pathlib import Path

import psutil
from msgspec import Struct
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from edge_app.bench.live import LiveFigures, measure_live
from edge_app.bench.logging_cost import LoggingFigures, measure_logging
from edge_app.bench.model_speed import call_us
from edge_app.bench.replay_speed import times_real_time, write_busy_drive
from edge_app.config import Config
from edge_app.model import load_model


class Figures(Struct):
    machine: str
    live: LiveFigures
    p50_ratio: float
    p99_ratio: float
    replay_times_real_time: dict[str, int]
    cnn_call_us: float
    logging: LoggingFigures


def measure(frames: int, drives: Sequence[Path]) -> Figures:
    model = load_model(Config())  # Without the CNN the figures would flatter.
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
            progress.update(task, description=stage, completed=share_done, refresh=True)

        folder = Path(scratch)
        live = measure_live(folder, frames, show)
        logging = measure_logging(folder, frames, show)
        show("Replay", 0)
        inputs = {
            "trip log, every sensor": list(folder.glob("log/trips/*.mcap")),
            "10 Hz drive, simulated": [write_busy_drive(folder / "busy.csv")],
            "the drives given": list(drives),
        }
        times_real_time(inputs["trip log, every sensor"], folder / "out")  # Pays for the imports.
        replay = {
            name: round(times_real_time(paths, folder / "out"))
            for name, paths in inputs.items()
            if paths
        }
    return Figures(
        f"{platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}",
        live,
        round(live.unit.p50_us / live.bare_wake_up.p50_us, 2),
        round(live.unit.p99_us / live.bare_wake_up.p99_us, 2),
        replay,
        call_us(model),
        logging,
    )


def print_figures(figures: Figures) -> None:
    live = figures.live
    table = Table("Measure", box=None, pad_edge=False)
    for heading in ("SafeGap", "Bare wake-up", "Ratio"):
        table.add_column(heading, justify="right")
    for name, unit_us, bare_us, ratio in (
        ("p50", live.unit.p50_us, live.bare_wake_up.p50_us, figures.p50_ratio),
        ("p99", live.unit.p99_us, live.bare_wake_up.p99_us, figures.p99_ratio),
    ):
        table.add_row(
            f"Range frame to pin, {name}", f"{unit_us:.0f} us", f"{bare_us:.0f} us", f"{ratio:.1f}x"
        )
    for fault, (unit, bare) in figures.logging.latency.items():
        for name, unit_us, bare_us in (
            ("p50", unit.p50_us, bare.p50_us),
            ("p99", unit.p99_us, bare.p99_us),
        ):
            cells = f"{unit_us:.0f} us", f"{bare_us:.0f} us", f"{unit_us / bare_us:.1f}x"
            table.add_row(f"  {fault}, {name}", *cells)
    table.add_row("Trip log, an hour", f"{figures.logging.mb_per_hour:.1f} MB")
    table.add_row(f"CPU of {live.processes} processes, share of a core", f"{live.cpu_percent:.1f}%")
    table.add_row(f"Memory of {live.processes} processes (PSS)", f"{live.memory_mb:.0f} MB")
    table.add_row("CNN features and inference, p50", f"{figures.cnn_call_us:.0f} us")
    for name, speed in figures.replay_times_real_time.items():
        table.add_row(f"Replay: {name}", f"{speed:,}x")
    console = Console(highlight=False)
    console.print(f"{figures.machine}; emulated sensors; {live.frames:,} frames\n")
    console.print(table)
