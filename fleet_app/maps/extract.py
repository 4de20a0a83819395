"""The drivable roads of an OpenStreetMap extract."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import osmium

from edge_app.errors import SafeGapError
from edge_app.speed_map.roads import Node
from fleet_app.maps.tags import is_drivable

FORMATS = {".pbf": "pbf", ".osm": "osm", ".osm.gz": "osm.gz", ".osm.bz2": "osm.bz2"}


class Road(NamedTuple):
    tags: dict[str, str]
    nodes: list[Node | None]  # None where the extract's edge cut the road.


def read_roads(extract: Path, scratch: Path) -> Iterator[Road]:
    """Node positions go to a file in `scratch`, as a country's do not fit in memory."""
    kind = next((kind for end, kind in FORMATS.items() if extract.name.lower().endswith(end)), None)
    if kind is None:
        raise SafeGapError(
            f"{extract} is no OpenStreetMap extract; name a file that ends in {', '.join(FORMATS)}"
        )
    # Absolute, or osmium would take a name such as "http:x" for an address to fetch.
    file = osmium.io.File(str(extract.absolute()), kind)
    index = scratch.absolute() / "nodes"
    try:
        # osmium splits this setting at commas, so such a folder cannot hold the index.
        storage = "sparse_file_array" if "," in str(index) else f"sparse_file_array,{index}"
        locations = osmium.NodeLocationsForWays(osmium.index.create_map(storage))
        locations.ignore_errors()
        # Nodes in a pass of their own: Overpass puts them after the ways.
        with osmium.io.Reader(file, osmium.osm.NODE) as nodes:
            osmium.apply(nodes, locations)
        ways = osmium.FileProcessor(file, osmium.osm.WAY)
        for way in ways.with_filter(osmium.filter.KeyFilter("highway")).with_filter(locations):
            if isinstance(way, osmium.osm.Way) and is_drivable(tags := dict(way.tags)):
                yield Road(tags, [(n.y, n.x) if n.location.valid() else None for n in way.nodes])
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise SafeGapError(
            f"{extract} could not be read ({error}); download it again, and check the free space"
        ) from None
