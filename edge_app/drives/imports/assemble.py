"""Turns a Log into a Drive, and notes all that was repaired or is not covered."""

import heapq
from array import array
from collections.abc import Iterator
from datetime import UTC, datetime
from operator import attrgetter

import numpy as np

from edge_app.core.samples import Speed, Start
from edge_app.core.units import SECOND_NS
from edge_app.drives.csv_columns import Columns
from edge_app.drives.csv_table import quoted
from edge_app.drives.drive import Drive
from edge_app.drives.drive_csv import samples_of, ttls_ns
from edge_app.drives.held_speeds import Proof, without_held_speeds
from edge_app.drives.imports.log import SEGMENT, SPEEDS, Log
from edge_app.drives.imports.positions import Fix, fresh_fixes, speeds_along, without_jumps
from edge_app.drives.imports.speeds import BRIDGED_S, Speeds, filled, from_column, from_stretches
from edge_app.drives.imports.stamps import YEAR_LAST, stated_offset_s, wall_seconds
from edge_app.drives.imports.timeline import Floats, order_rows

POSITIONS = "the positions"
WORTH_A_NOTE_KM = 0.005
DEAD_BESIDE_KM = 0.5
AGREEING_SHARE = 0.8
UNIX_RANGE_S = (0, 2**32)


def assemble(log: Log) -> Drive:
    if not log.times_s:
        raise log.error("it has no rows of readings; export the drive again")
    rows, times_s, segments = order_rows(log)
    columns = {
        name: np.array(column)[rows]
        for name, column in log.columns.items()
        if name != SEGMENT and (name == "gap_m" or not np.isnan(column).all())  # No gap: no target.
    }
    sources = [
        from_column(quoted(log.labels[key]), times_s, columns.pop(key), segments, log.notes)
        for key in SPEEDS
        if key in columns
    ]
    sources.append(from_stretches(POSITIONS, speeds_along(_fixes(log, times_s, segments, columns))))
    speeds = _best(log, [source for source in sources if len(source.kmh)])
    facts: dict[str, object] = {"layout": log.layout, "speed_from": speeds.label.strip("'")}
    facts["uncovered_s"] = _note_holes(log, speeds, times_s[-1])
    facts |= log.facts | _start(log, log.times_s[rows[0]])
    others = Columns(
        array("q", _ns(times_s)), {name: array("d", column) for name, column in columns.items()}
    )
    readings = without_held_speeds(
        _speed_samples(speeds), np.array(_ns(speeds.times_s)), speeds.kmh, log.notes, Proof()
    )
    samples = heapq.merge(readings, samples_of(others), key=attrgetter("t_ns"))
    return Drive(Start(0), samples, notes=log.notes, facts=facts)


def _start(log: Log, first_s: float) -> dict[str, object]:
    """In UTC if the file gives that, else by its own clock."""
    text, stamp_s = log.stamp or ("", 0.0)
    offset_s, wall_s = stated_offset_s(text), wall_seconds(text)
    facts: dict[str, object] = {"utc_offset_s": offset_s} if offset_s else {}
    if log.unix_s_at_zero is not None:
        start_s, is_utc = log.unix_s_at_zero + first_s, True
    elif wall_s is not None:
        start_s, is_utc = wall_s + first_s - stamp_s - (offset_s or 0), offset_s is not None
    else:
        if date := YEAR_LAST.search(text):
            facts["unclear_date"] = date[0]
        return facts
    if UNIX_RANGE_S[0] < start_s < UNIX_RANGE_S[1]:
        start = datetime.fromtimestamp(round(start_s, 3), UTC).isoformat(timespec="milliseconds")
        facts |= {"start_utc": start} if is_utc else {"start_local": start.removesuffix("+00:00")}
    return facts


def _fixes(log: Log, times_s: Floats, segments: Floats, columns: dict[str, Floats]) -> list[Fix]:
    """Also clears the positions that are no use from `columns`."""
    if "latitude" not in columns or "longitude" not in columns:
        return []
    north, east = columns["latitude"], columns["longitude"]
    north[((north == 0) & (east == 0)) | np.isnan(east)] = np.nan  # 0, 0 is an app with no fix.
    rows = np.flatnonzero(~np.isnan(north))
    places = zip(north[rows].tolist(), east[rows].tolist(), strict=True)
    fresh = fresh_fixes(
        list(map(Fix, times_s[rows].tolist(), places, segments[rows].tolist(), rows.tolist()))
    )
    kept = without_jumps(fresh)
    if len(kept) < len(fresh):
        log.notes.append(f"GPS jumps left out: {len(fresh) - len(kept):,} of {len(fresh):,} fixes")
        fresh_rows = np.array([fix.row for fix in fresh])
        repeated = fresh_rows[np.searchsorted(fresh_rows, rows, side="right") - 1]
        north[rows[~np.isin(repeated, [fix.row for fix in kept])]] = np.nan
    return kept


def _best(log: Log, sources: list[Speeds]) -> Speeds:
    if not sources:
        raise log.error(
            "it has no speed readings, and no positions to work them out from; "
            "log the vehicle's speed or GPS, or name its column with --column speed=NAME"
        )
    while not sources[0].kmh.any() and any(s.km() > DEAD_BESIDE_KM for s in sources[1:]):
        log.notes.append(f"{sources.pop(0).label} is always 0 while the car moves, so is not used")
    speeds = sources[0]
    if speeds.label == POSITIONS:
        log.notes.append("it has no speed, so speed was worked out from its positions")
    elif not speeds.kmh.any():
        log.notes.append(f"{speeds.label} is 0 throughout: the car did not move")
    for other in sources[1:]:
        before_km, speeds = speeds.km(), filled(speeds, other)
        if (added_km := speeds.km() - before_km) > WORTH_A_NOTE_KM:
            log.notes.append(
                f"{added_km:,.3f} km come from {other.label}, where {speeds.label} has holes"
            )
    own_km, path_km = speeds.km(), sources[-1].km()
    if path_km > DEAD_BESIDE_KM and own_km < AGREEING_SHARE * path_km:
        log.notes.append(
            f"{speeds.label} gives {own_km:,.1f} km, but {sources[-1].label} {path_km:,.1f} km; "
            "check its unit, or choose another column with --column"
        )
    return speeds


def _note_holes(log: Log, speeds: Speeds, end_s: float) -> float:
    """Gives the seconds without a speed."""
    is_hole = ~speeds.is_bridged()
    ends_s = np.array([speeds.times_s[0], end_s - speeds.times_s[-1]])
    holes_s = np.concatenate((np.diff(speeds.times_s)[is_hole], ends_s[ends_s > BRIDGED_S]))
    if len(holes_s):
        note = (
            f"the distance leaves out {holes_s.sum():,.0f} s with no speed "
            f"(pauses or holes: {len(holes_s):,}, the longest {holes_s.max():,.0f} s)"
        )
        if (lost_km := speeds.step_km()[is_hole].sum()) > WORTH_A_NOTE_KM:
            note += f"; if the car drove on at the speeds either side, that is {lost_km:,.3f} km"
        log.notes.append(note)
    return round(float(holes_s.sum()), 3)


def _speed_samples(speeds: Speeds) -> Iterator[Speed]:
    """A reading stands until the next across a short step, and never across a hole."""
    times_ns = _ns(speeds.times_s)
    steps = zip(np.diff(times_ns).tolist(), speeds.is_bridged().tolist(), strict=True)
    for t_ns, kmh, ttl_ns in zip(times_ns, speeds.kmh.tolist(), ttls_ns(times_ns), strict=False):
        step_ns, is_bridged = next(steps, (0, True))
        ttl_ns = max(ttl_ns, step_ns) if is_bridged else min(ttl_ns, step_ns // 2)
        yield Speed(t_ns, "file", round(kmh, 4), ttl_ns)


def _ns(times_s: Floats) -> list[int]:
    times_ns: list[int] = ((times_s * 1e6).round().astype(np.int64) * (SECOND_NS // 10**6)).tolist()
    return times_ns
