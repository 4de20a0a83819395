"""Writes the map file that edge_app/speed_map/tiles.py describes, in bounded memory."""

import os
import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from math import isinf
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_app.errors import SafeGapError
from edge_app.speed_map import tiles
from edge_app.unit.durable import sync_path
from fleet_app.maps.extract import Road, read_roads
from fleet_app.maps.tags import Way, directions

PIECES_IN_MEMORY = 1_000_000
# No road runs straight for a degree: a node is misplaced, or the piece crosses the date line.
LONGEST_PIECE_UNITS = tiles.UNITS_PER_DEGREE
PROGRESS_EVERY = 1000


@dataclass
class Tally:
    """A road counts once, under the first of `unusable`, `limited` and `unlimited` that fits."""

    roads: int = 0
    limited: int = 0
    unlimited: int = 0
    untagged: int = 0
    unusable: Counter[str] = field(default_factory=Counter)
    incomplete: int = 0  # Roads that lack nodes, whether or not some of each was kept.
    tiles: int = 0
    size_bytes: int = 0

    def add(self, ways: list[Way]) -> None:
        self.roads += 1
        limits_kmh = [way.limit_kmh for way in ways if way.limit_kmh is not None]
        if values := [way.unusable for way in ways if way.unusable is not None]:
            self.unusable[values[0]] += 1
        elif not limits_kmh:
            self.untagged += 1
        elif isinf(min(limits_kmh)):
            self.unlimited += 1
        else:
            self.limited += 1


def build_map(extract: Path, out: Path, progress: Callable[[str], None] = lambda _: None) -> Tally:
    """`out` is replaced in one step, and only by a whole map."""
    if out.exists() and not _is_replaceable(out):
        raise SafeGapError(f"{out} is in the way and is no SafeGap map; use another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    tally = Tally()
    # Beside the result: /tmp is often small, and a rename cannot cross disks.
    with TemporaryDirectory(prefix=".safegap-map-", dir=out.parent) as folder:
        scratch = Path(folder)
        draft = scratch / "map"
        try:
            with closing(_database(scratch / "pieces")) as staged, closing(_database(draft)) as db:
                progress("Reading nodes")
                _stage(read_roads(extract, scratch), staged, tally, progress)
                if not tally.roads:
                    raise SafeGapError(
                        f"{extract} has no drivable road with its nodes; "
                        "export ways and nodes together, as OpenStreetMap numbers them"
                    )
                _write(staged, db, extract, tally, progress)
        except sqlite3.Error as error:
            raise SafeGapError(f"{out} could not be written ({error}); check the disk") from None
        sync_path(draft)
        tally.size_bytes = draft.stat().st_size
        draft.replace(out)
    return tally


def _is_replaceable(path: Path) -> bool:
    """A map of any version, even a cut one, has its tables' definitions on its first page."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        page = file.read(4096)
    return not page or (page.startswith(b"SQLite") and b"CREATE TABLE about (key" in page)


def _database(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path)
    db.executescript("PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    return db


def _stage(
    roads: Iterable[Road], db: sqlite3.Connection, tally: Tally, progress: Callable[[str], None]
) -> None:
    db.executescript("CREATE TABLE parts (tile, pieces); CREATE INDEX by_tile ON parts (tile)")
    waiting: defaultdict[int, bytearray] = defaultdict(bytearray)
    pieces_waiting = 0
    for road in roads:
        forward, backward = directions(road.tags)
        limits = _coded(forward), _coded(backward)
        pieces = [
            (*a, *b)
            for a, b in pairwise(road.nodes)
            if a and b and 0 < max(abs(a[0] - b[0]), abs(a[1] - b[1])) <= LONGEST_PIECE_UNITS
        ]
        tally.incomplete += None in road.nodes
        if not pieces:
            continue
        tally.add([way for way in (forward, backward) if way is not None])
        for piece in pieces:
            packed = tiles.PIECE.pack(*piece, *limits)
            for tile in tiles.tiles_near(*piece):
                waiting[tile] += packed
        pieces_waiting += len(pieces)
        if pieces_waiting >= PIECES_IN_MEMORY:
            db.executemany("INSERT INTO parts VALUES (?, ?)", sorted(waiting.items()))
            waiting.clear()
            pieces_waiting = 0
        if tally.roads % PROGRESS_EVERY == 0:
            progress(f"Reading roads: {tally.roads:,}")
    db.executemany("INSERT INTO parts VALUES (?, ?)", sorted(waiting.items()))
    db.commit()


def _write(
    staged: sqlite3.Connection,
    db: sqlite3.Connection,
    extract: Path,
    tally: Tally,
    progress: Callable[[str], None],
) -> None:
    db.executescript(tiles.SCHEMA)
    about = {
        "format": tiles.FORMAT,
        "format_version": str(tiles.FORMAT_VERSION),
        "credit": tiles.CREDIT,
        "extract": os.fsencode(extract.name).decode(errors="replace"),
    }
    db.executemany("INSERT INTO about VALUES (?, ?)", about.items())
    (total,) = staged.execute("SELECT count(DISTINCT tile) FROM parts").fetchone()
    parts = staged.execute("SELECT tile, pieces FROM parts ORDER BY tile, rowid")
    for tile, rows in groupby(parts, itemgetter(0)):
        packed = zlib.compress(b"".join(pieces for _, pieces in rows))
        db.execute("INSERT INTO tiles VALUES (?, ?)", (tile, packed))
        tally.tiles += 1
        if tally.tiles % PROGRESS_EVERY == 0:
            progress(f"Writing tiles: {tally.tiles:,} of {total:,}")
    db.commit()


def _coded(way: Way | None) -> int:
    if way is None:
        return tiles.WRONG_WAY
    if way.limit_kmh is None:
        return tiles.UNKNOWN
    return tiles.UNLIMITED if isinf(way.limit_kmh) else round(way.limit_kmh * tiles.COUNTS_PER_KMH)
