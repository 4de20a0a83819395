"""Knows a file of a public data set wherever it has been copied to, so that it gets its credit."""

import re
from pathlib import Path

from edge_app.drives.drive import Drive
from edge_app.drives.imports.header import TWIZY

# KIT's columns are an app's, which anyone's log may have. Its file names are its own.
KIT_FILE = re.compile(r"201[78]-\d\d-\d\d_Seat_Leon_[A-Z]+_[A-Z]+_", re.I)


def published_in(path: Path, drive: Drive) -> str | None:
    """The set's name in `CREDITS`. It has no say in how drives are grouped or split."""
    if drive.facts.get("layout") == TWIZY:
        return "twizy-speed-limits"
    return "obd-kit" if KIT_FILE.match(path.name) else None
