"""classified.csv, which has a row for each thing that a study's model has judged."""

from pathlib import Path

import pyarrow as pa

from fleet_app.privacy.spreadsheet import write_csv

CLASSIFIED_FILE = "classified.csv"


def write_classified(table: pa.Table, out: Path) -> None:
    (out / CLASSIFIED_FILE).touch(0o600)  # It may say who drove how, and where.
    write_csv(table, out / CLASSIFIED_FILE)
