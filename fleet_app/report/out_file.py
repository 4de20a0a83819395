"""Writes a report, over nothing but an older report."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_app.errors import SafeGapError
from fleet_app.report.page import GENERATOR

HEAD_BYTES = 100_000  # The mark follows the style sheet.
REPORT_START = re.compile(
    rf'\s*<!doctype html>.*?<meta name="generator" content="{GENERATOR} \d+">'.encode(), re.DOTALL
)


def check_replaceable(out: Path, log: Path) -> None:
    if not out.exists():
        return
    if out.samefile(log):
        raise SafeGapError(f"{out} is the log itself; give --out another name")
    if out.is_file():
        with out.open("rb") as file:
            if REPORT_START.match(file.read(HEAD_BYTES)):
                return
    raise SafeGapError(f"{out} exists and is not a trip report; give --out another name")


def write_report(out: Path, html: str) -> None:
    """Whole or not at all, by way of a draft whose name is nobody else's."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".") as folder:
        draft = Path(folder, out.name)
        draft.write_text(html, encoding="utf-8")
        draft.replace(out)
