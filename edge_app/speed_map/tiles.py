"""The map file's format, shared by the desk that writes it and the unit that reads it.

An SQLite file with two tables. `about` holds the format's name, its version and the credit.
`tiles` holds, for each square of the earth that has roads, the straight pieces of road in it or
within REACH_M of it, so one row answers a look-up. Pieces that share an end point are joined.
"""

import struct
from math import ceil, cos, floor, radians

from edge_app.core.geometry import METRES_PER_DEGREE

FORMAT = "safegap-map"
FORMAT_VERSION = 1
CREDIT = "(c) OpenStreetMap contributors, ODbL 1.0, openstreetmap.org/copyright"
SCHEMA = """
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE tiles (id INTEGER PRIMARY KEY, pieces BLOB NOT NULL);
"""

UNITS_PER_DEGREE = 10_000_000  # OpenStreetMap's own resolution.
TILE_UNITS = 40_000  # 445 m from north to south.
REACH_M = 35.0
# Latitude and longitude of each end, then the limit forwards and backwards. zlib packs a tile.
PIECE = struct.Struct("<iiiiHH")
# A limit is in hundredths of a km/h, so that mph survives, or is one of these.
UNKNOWN, UNLIMITED, WRONG_WAY = 0, 0xFFFE, 0xFFFF
COUNTS_PER_KMH = 100

_COLUMNS = 1 << 17


def tile_id(north: float, east: float) -> int:
    return floor(north / TILE_UNITS) * _COLUMNS + floor(east / TILE_UNITS)


def tiles_near(north_a: int, east_a: int, north_b: int, east_b: int) -> set[int]:
    """Every tile within reach of a piece. A long one is walked, to spare the tiles beside it."""
    north_span, east_span = north_b - north_a, east_b - east_a
    steps = ceil(max(abs(north_span), abs(east_span), 1) / TILE_UNITS)
    north_reach = REACH_M / METRES_PER_DEGREE * UNITS_PER_DEGREE
    east_reach = north_reach / max(0.01, cos(radians(north_a / UNITS_PER_DEGREE)))
    north_reach += abs(north_span) / steps / 2
    east_reach += abs(east_span) / steps / 2
    found: set[int] = set()
    for step in range(steps):
        share = (step + 0.5) / steps
        for row in _spanned(north_a + north_span * share, north_reach):
            columns = _spanned(east_a + east_span * share, east_reach)
            found.update(row * _COLUMNS + column for column in columns)
    return found


def _spanned(middle: float, reach: float) -> range:
    return range(floor((middle - reach) / TILE_UNITS), floor((middle + reach) / TILE_UNITS) + 1)
