"""results.json, which holds every figure that a study's report shows."""

from pathlib import Path

import msgspec

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"


def write_results(results: msgspec.Struct, out: Path) -> str:
    """Returns the text that it wrote."""
    text = msgspec.json.format(msgspec.json.encode(results)).decode()
    (out / RESULTS_FILE).write_text(text + "\n", encoding="utf-8")
    return text
