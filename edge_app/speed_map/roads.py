"""Reads a map file a few tiles at a time, so its size does not matter."""

import sqlite3
import struct
import zlib
from functools import lru_cache
from math import hypot
from pathlib import Path
from typing import NamedTuple, TypeAlias

from edge_app.core.geometry import Place, bearing_deg, offset_m
from edge_app.errors import SafeGapError
from edge_app.speed_map.tiles import (
    FORMAT,
    FORMAT_VERSION,
    PIECE,
    UNITS_PER_DEGREE,
    WRONG_WAY,
    tile_id,
)

TILES_KEPT = 12
REBUILD = "build one with `safegap map`, or correct map.file"

Node: TypeAlias = tuple[int, int]  # Latitude and longitude in the file's units.


class MapError(SafeGapError):
    """The map cannot be read."""


class Edge(NamedTuple):
    """A straight piece of road, in one direction in which it may be driven."""

    start: Node
    end: Node
    limit: int  # As the file codes it.
    length_m: float
    bearing_deg: float


class Tile(NamedTuple):
    edges: list[Edge]
    leaving: dict[Node, list[Edge]]


class RoadMap:
    def __init__(self, path: Path) -> None:
        # A message may travel to the daemon as a note, which must be short.
        self._name = str(path) if len(str(path)) <= 200 else f"...{str(path)[-200:]}"
        self._tile = lru_cache(TILES_KEPT)(self._load)
        try:
            if not path.is_file():
                raise MapError(f"there is no map at {self._name}; {REBUILD}")
            # Immutable: no locks or journal, so it works on a read-only disk.
            self._db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)
        except (OSError, sqlite3.Error):
            raise MapError(f"{self._name} cannot be opened; check its permissions") from None
        try:
            self._check_format()
        except MapError:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def edges_around(self, place: Place) -> list[Edge]:
        """All that are within reach, among others."""
        return self._tile(tile_id(place[0] * UNITS_PER_DEGREE, place[1] * UNITS_PER_DEGREE)).edges

    def edges_leaving(self, node: Node) -> list[Edge]:
        return self._tile(tile_id(*node)).leaving.get(node, [])

    def _check_format(self) -> None:
        try:
            about = dict(self._db.execute("SELECT key, value FROM about"))
        except sqlite3.Error:
            about = {}
        if about.get("format") != FORMAT:
            raise MapError(f"{self._name} is no SafeGap map, or is damaged; {REBUILD}")
        if (found := about.get("format_version")) != str(FORMAT_VERSION):
            raise MapError(f"{self._name} has map format {found}; build it again with this SafeGap")

    def _load(self, tile: int) -> Tile:
        try:
            row = self._db.execute("SELECT pieces FROM tiles WHERE id = ?", (tile,)).fetchone()
            pieces = PIECE.iter_unpack(zlib.decompress(row[0])) if row else iter(())
        except (sqlite3.Error, zlib.error, struct.error, TypeError):
            raise MapError(f"the map {self._name} is damaged; copy or build it again") from None
        edges = []
        for north_a, east_a, north_b, east_b, forward, backward in pieces:
            a, b = (north_a, east_a), (north_b, east_b)
            span_m = offset_m(place_of(a), place_of(b))
            length_m, ahead_deg = hypot(*span_m), bearing_deg(*span_m)
            if forward != WRONG_WAY:
                edges.append(Edge(a, b, forward, length_m, ahead_deg))
            if backward != WRONG_WAY:
                edges.append(Edge(b, a, backward, length_m, (ahead_deg + 180) % 360))
        leaving: dict[Node, list[Edge]] = {}
        for edge in edges:
            leaving.setdefault(edge.start, []).append(edge)
        return Tile(edges, leaving)


def place_of(node: Node) -> Place:
    return node[0] / UNITS_PER_DEGREE, node[1] / UNITS_PER_DEGREE
