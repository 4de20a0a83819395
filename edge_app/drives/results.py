"""The files that a replay writes: their columns, and putting them in a folder safely."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_app.core.outputs import (
    Forecast,
    HarshEvent,
    Output,
    Row,
    Segment,
    ZoneInterval,
)
from edge_app.core.units import SECOND_NS
from edge_app.drives.episodes import Episode, episodes
from edge_app.errors import SafeGapError

FORMAT = "safegap-replay"
FORMAT_VERSION = 1
SUMMARY = "summary.json"
ALERTS = "alerts.csv"
EVENTS = "events.csv"
DECIMALS = 4

# A file's promised columns never change, so they also tell our files from anyone else's.
PROMISED_COLUMNS = {
    "rows.csv": "time_s,speed_kmh,gap_m,accel_mps2,"
    "speeding,tailgating,harsh_accel,harsh_brake,harsh_steering,aggressive",
    "segments.csv": "start_s,end_s,aggressive,cnn_probability",
    "zones.csv": "start_s,end_s,zone",
    "forecast.csv": "time_s,headway_s,headway_in_2s",
    ALERTS: "time_s,end_s,kind,sounded,reason",
    EVENTS: "start_s,end_s,kind,level,peak_mps2,measured_by",
}
RECORDS = {
    "rows.csv": Row,
    "segments.csv": Segment,
    "zones.csv": ZoneInterval,
    "forecast.csv": Forecast,
}
FILE_NAMES = (*PROMISED_COLUMNS, SUMMARY)


def render(outputs: Sequence[Output], start_ns: int, summary: Mapping[str, Any]) -> dict[str, str]:
    """The text of each file, by its name."""
    files = {}
    for name, kind in RECORDS.items():
        columns = PROMISED_COLUMNS[name].split(",")
        columns += [field for field in kind.__struct_fields__ if field not in (*columns, "t_ns")]
        records = (output for output in outputs if type(output) is kind)
        files[name] = _csv(columns, ([getattr(r, c) for c in columns] for r in records))
    files[ALERTS] = _csv(Episode._fields, episodes(outputs, start_ns))
    files[EVENTS] = _csv(PROMISED_COLUMNS[EVENTS].split(","), _events(outputs, start_ns))
    versioned = {"format": FORMAT, "format_version": FORMAT_VERSION, **summary}
    files[SUMMARY] = json.dumps(versioned, indent=2) + "\n"
    return files


def write_results(folder: Path, files: Mapping[str, str]) -> None:
    """Replaces an earlier result. summary.json comes last: a folder that has it is whole."""
    for name in FILE_NAMES:
        path = folder / name
        if path.exists() and not is_result_file(path):
            raise SafeGapError(f"{path} is in the way and is no replay result; use another --out")
    remove_results(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILE_NAMES:
            (folder / name).write_text(files[name], encoding="utf-8", newline="")
    except BaseException:
        with suppress(OSError):
            remove_results(folder)
        raise


def remove_results(folder: Path) -> None:
    """Removes what a replay wrote there, and nothing else."""
    found = [folder / name for name in reversed(FILE_NAMES) if is_result_file(folder / name)]
    for path in found:
        path.unlink()
    if found and not folder.is_symlink() and not any(folder.iterdir()):
        with suppress(OSError):  # The working directory, for one, cannot be removed.
            folder.rmdir()


def is_result_file(path: Path) -> bool:
    if path.name not in FILE_NAMES or not path.is_file():
        return False
    opening = PROMISED_COLUMNS.get(path.name, f'{{\n  "format": "{FORMAT}"').encode()
    with path.open("rb") as file:
        found = file.read(len(opening))
    return found in (opening, b"")  # A full disk or a power cut leaves an empty file.


def _events(outputs: Iterable[Output], start_ns: int) -> list[list[object]]:
    """In order of their starts; the engine puts each out at its end."""
    events = sorted((o for o in outputs if isinstance(o, HarshEvent)), key=lambda e: e.start_ns)
    return [
        [
            (event.start_ns - start_ns) / SECOND_NS,
            (event.end_ns - start_ns) / SECOND_NS,
            event.kind,
            event.level,
            event.peak_mps2,
            event.measured_by,
        ]
        for event in events
    ]


def _csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        value = round(value, DECIMALS)
        return int(value) if value.is_integer() else value
    return int(value) if isinstance(value, bool) else value
