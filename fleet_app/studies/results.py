"""results.json, which holds every figure that a study's report shows."""

from pathlib import Path

import msgspec

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"


class Source(msgspec.Struct, frozen=True):
    """For a report, which gets passed on: it names no folder."""

    name: str
    credit: str | None
    size: str  # Such as "44 trips of 12 drivers".


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """How every study's results begin."""

    format_version: int = FORMAT_VERSION
    study: str
    seed: int
    left_out: list[str]  # One message a file.


def json_text(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def write_results(results: Header, out: Path) -> str:
    """Returns the text that it wrote."""
    text = json_text(results)
    (out / RESULTS_FILE).write_text(text + "\n", encoding="utf-8")
    return text
