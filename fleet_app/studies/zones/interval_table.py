"""A table of intervals with the column names of the paper's Table A1."""

from pathlib import Path
from unicodedata import normalize

import numpy as np

from edge_app.core.settings import Zones
from edge_app.core.zones import ZONE_NAMES
from edge_app.errors import SafeGapError
from fleet_app.studies.inputs import as_text
from fleet_app.studies.paper_table import PaperTable, read_paper_table
from fleet_app.studies.splitting import Indices
from fleet_app.studies.zones.intervals import NO_LEAD, NO_READING, Numbers, Rows, Texts
from fleet_app.studies.zones.paper import CAR_SPEED, HEADWAY, INTERVAL_S, PREDICTORS, TABLE_A1

LEVEL_FLAGS = {level: f"iDreams_Headway_Map_level_{level}" for level in range(-1, 4)}
HEADINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(TABLE_A1, ()),
    **{name: (f"{name}_mean", f"{name}_sum", f"{name}_max") for name in LEVEL_FLAGS.values()},
    "zone": ("STZ", "STZ level", "STZ label", "STZ state", "safety level", "label"),
    "level": ("intervention level", "iDreams_Headway_Map_level"),
    "driver": ("driver id", "driver uuid", "participant", "participant id", "user id", "group"),
    "trip": ("trip id", "trip uuid"),
    "phase": ("trial phase",),
    "start_s": ("time_s",),
    "interval": ("interval number", "interval index"),
}
ZONES = {name: zone for zone, name in enumerate(ZONE_NAMES)} | {"danger": 1}
LARGEST = 1e12  # Far past any measurement, and safe to square in 32 bits.


def find_table(path: Path) -> PaperTable | None:
    return read_paper_table(path, HEADINGS, lambda found: any(name in TABLE_A1 for name in found))


def rows_of_table(table: PaperTable, needs_zones: bool, notes: list[str]) -> Rows:
    count, file = len(table.lines), as_text(table.path.name)
    values = {name: _numbers(table, name) for name in TABLE_A1}
    for name in (*PREDICTORS, CAR_SPEED):
        for row in np.flatnonzero(values[name] < 0):
            raise table.error(name, int(row), "it cannot be negative, so empty the cell if unknown")
    zone = _zones(table)
    if zone is None and HEADWAY in table.cells:
        zone = _zones_by_headway(values[HEADWAY])
        notes.append(
            f"{file} has no zone or level column, so its zones come from the mean headway. "
            "The paper takes an interval's worst, which gives more risky intervals."
        )
    if zone is None and needs_zones:
        raise SafeGapError(
            f"{table.path} has no zones; add a column zone (0, 1 or 2), the columns "
            f"{LEVEL_FLAGS[-1]} to {LEVEL_FLAGS[3]}, or {HEADWAY}"
        )
    time_column = "start_s" if "start_s" in table.cells else "interval"
    start_s = _numbers(table, time_column) * (1 if time_column == "start_s" else INTERVAL_S)
    if time_column in table.cells:
        for row in np.flatnonzero(np.isnan(start_s)):
            raise table.error(time_column, int(row), "fill it in, or remove the column")
    elif "trip" in table.cells:
        notes.append(f"{file} has no start_s column, so a trip's rows count as consecutive.")
    return Rows(
        values=values,
        zone=np.full(count, NO_READING) if zone is None else zone,
        is_whole=np.ones(count, bool),
        is_evaluation_only=np.zeros(count, bool),
        dataset=np.full(count, file, object),
        driver=_groups(table, "driver"),
        trip=_groups(table, "trip"),
        phase=_names(table, "phase"),
        start_s=start_s,
        line=np.array(table.lines, np.float64),
    )


def _zones(table: PaperTable) -> Indices | None:
    if "zone" in table.cells:
        words = (" ".join(cell.lower().replace("_", " ").split()) for cell in table.cells["zone"])
        cells = [str(ZONES.get(word, word)) for word in words]
        zone = _whole_numbers(PaperTable(table.path, table.lines, {"zone": cells}), "zone", 0, 2)
        return np.nan_to_num(zone, nan=NO_READING).astype(np.intp)
    if "level" in table.cells:
        level = _whole_numbers(table, "level", -1, 3)
    elif LEVEL_FLAGS[2] in table.cells and LEVEL_FLAGS[3] in table.cells:
        flags = {level: _numbers(table, name) for level, name in LEVEL_FLAGS.items()}
        # Where the table leaves out a safe level's column, no flag means that level.
        has_safe_flags = LEVEL_FLAGS[0] in table.cells and LEVEL_FLAGS[1] in table.cells
        is_unknown = has_safe_flags | np.isnan(flags[2] + flags[3])
        level = np.where(is_unknown, np.nan, 0)
        for worse, flag in flags.items():
            level[flag > 0] = worse
    else:
        return None
    zone = np.where(level < 0, NO_LEAD, np.maximum(level - 1, 0))
    return np.nan_to_num(zone, nan=NO_READING).astype(np.intp)


def _zones_by_headway(headway_s: Numbers) -> Indices:
    limits = Zones()
    zone = (headway_s < limits.dangerous_s).astype(np.intp) + (headway_s < limits.avoidable_s)
    return np.where(headway_s > 0, zone, NO_LEAD)


def _whole_numbers(table: PaperTable, name: str, least: int, most: int) -> Numbers:
    values = table.numbers(name)
    for row in np.flatnonzero(~np.isnan(values) & ~np.isin(values, range(least, most + 1))):
        raise table.error(name, int(row), f"write a whole number from {least} to {most}")
    return values


def _numbers(table: PaperTable, name: str) -> Numbers:
    if name not in table.cells:
        return np.full(len(table.lines), np.nan)
    values = table.numbers(name)
    for row in np.flatnonzero(np.abs(values) > LARGEST):
        raise table.error(name, int(row), "that is too large, so correct it or empty the cell")
    return values


def _names(table: PaperTable, name: str) -> Texts:
    """Spellings that differ only in case or width all become the first."""
    cells = [cell.strip() for cell in table.cells.get(name, [""] * len(table.lines))]
    first: dict[str, str] = {}
    return np.array(
        [first.setdefault(normalize("NFKC", cell).casefold(), cell) for cell in cells], object
    )


def _groups(table: PaperTable, name: str) -> Texts:
    """An interval of no known driver could be on both sides of a split."""
    names = _names(table, name)
    if any(names):
        for row in np.flatnonzero(names == ""):
            raise table.error(name, int(row), "fill it in, or remove the row")
    return names
