"""Basic Safety Messages in the Tampa layout: raw J2735 units, and times cut to the minute."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_app.drives.csv_columns import MISSING
from edge_app.errors import SafeGapError
from fleet_app.studies.actions.minutes import read_stamps
from fleet_app.studies.actions.trajectories import Doubles
from fleet_app.studies.paper_table import PaperTable, read_paper_table
from fleet_app.studies.scaling import Floats

STAMP, HOURS, ID = "metadata_generatedAt", "metadata_generatedAt_timeOfDay", "coreData_id"
SECOND = "coreData_secMark"
PLACE = ("coreData_position_lat", "coreData_position_long")
MOTION = (
    "coreData_speed",
    "coreData_accelset_long",
    "coreData_accelset_lat",
    "coreData_accelset_accelYaw",
)
# The lowest and highest readings, and their unit. Each "unavailable" code lies outside them.
FIELDS = {
    SECOND: (0, 60_999, 0.001),
    PLACE[0]: (-900_000_000, 900_000_000, 1e-7),
    PLACE[1]: (-1_799_999_999, 1_800_000_000, 1e-7),
    MOTION[0]: (0, 8190, 0.02),
    MOTION[1]: (-2000, 2000, 0.01),
    MOTION[2]: (-2000, 2000, 0.01),
    MOTION[3]: (-32_766, 32_766, 0.01),  # J2735 has no code for it, so senders use the extreme.
}
# The data dictionary's names for the same columns.
HEADINGS = {
    STAMP: ["metadata.recordGeneratedAt"],
    HOURS: [],
    **{name: [f"payload.data.{name}"] for name in (ID, SECOND, *MOTION[:3])},
    PLACE[0]: ["payload.data.coreData.lat", "coreData_lat"],
    PLACE[1]: ["payload.data.coreData.long", "coreData_long"],
    MOTION[3]: ["payload.data.coreData.accelSet.yaw", "coreData_accelset_yaw"],
}
NEEDED = (STAMP, ID, SECOND, *PLACE, MOTION[0])
ROUNDED = re.compile(r"\s*-?\d([.,]\d{0,5})?e\+?\d+\s*", re.I)  # As a spreadsheet shows 279469190.


@dataclass(frozen=True)
class Messages:
    ids: NDArray[np.str_]
    time_s: Doubles  # From 1970, on the file's own clock.
    places: Doubles
    motion: Floats


def read_messages(path: Path, dropped: Counter[str]) -> Messages | None:
    """None if the file is something else. `dropped` counts the rows that cannot be placed."""
    table = read_paper_table(path, HEADINGS, lambda found: len(found) >= 3)
    if table is None:
        return None
    if missing := [name for name in NEEDED if name not in table.cells]:
        raise SafeGapError(f"{path} has no column {', '.join(missing)}; export it with them")
    for name in PLACE:
        if all(ROUNDED.fullmatch(cell) for cell in table.cells[name][:20]):
            raise table.error(name, 0, "a spreadsheet has rounded it; use the original file")
    ids = np.array([cell.strip().lower().removesuffix(".0") for cell in table.cells[ID]])
    places = np.column_stack([_decoded(table, name) for name in PLACE])
    motion = np.column_stack([_decoded(table, name) for name in MOTION]).astype(np.float32)
    time_s = _times_s(table)
    keep = np.ones(len(ids), bool)
    for what, is_unknown in (
        ("id", np.isin(ids, ["", *MISSING])),
        ("time", np.isnan(time_s)),
        ("position", np.isnan(places).any(axis=1)),
        ("speed", np.isnan(motion[:, 0])),
    ):
        dropped[f"with no {what}"] += int((keep & is_unknown).sum())
        keep &= ~is_unknown
    return Messages(ids[keep], time_s[keep], places[keep], motion[keep])


def clock_text(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S}"


def _decoded(table: PaperTable, name: str) -> Doubles:
    if name not in table.cells:
        return np.full(len(table.lines), np.nan)
    if "unavailable" in table.cells[name]:  # As the layout's text columns say it.
        table.cells[name] = ["" if cell == "unavailable" else cell for cell in table.cells[name]]
    raw = table.numbers(name)
    lowest, highest, unit = FIELDS[name]
    for row in np.flatnonzero(raw % 1 > 0):
        raise table.error(name, int(row), f"give the raw J2735 whole number, in units of {unit:g}")
    return np.where((raw >= lowest) & (raw <= highest), raw * unit, np.nan)


def _times_s(table: PaperTable) -> Doubles:
    """The roadside unit stamps the minute of hearing, and the sender the time within a minute.

    Near a minute's end these are different minutes. The second of hearing, if kept, tells.
    """
    minute_s, stamped_s = read_stamps(table, STAMP)
    sent_s = _decoded(table, SECOND)
    candidates = [table.numbers(HOURS) * 3600] if HOURS in table.cells else []
    if (stamped_s > 0).any():  # A spreadsheet adds ":00" to a time that had no seconds.
        candidates.append(stamped_s)
    for heard_s in candidates:
        lag_s = np.round(heard_s, 2) % 60 - sent_s
        minutes_off = np.round(lag_s / 60)
        is_close = np.abs(lag_s - 60 * minutes_off) < 5
        if is_close.sum() > 0.8 * (~np.isnan(sent_s)).sum():
            return np.round(minute_s + sent_s + np.where(is_close, 60 * minutes_off, 0), 3)
    return np.round(minute_s + sent_s, 3)
