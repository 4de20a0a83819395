"""The study's input: files of tracks, or a fleet's stores and drives, but never both."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path

import numpy as np
import pyarrow as pa

from edge_app.errors import SafeGapError
from fleet_app.progress import say, track
from fleet_app.studies.classified import CLASSIFIED_FILE
from fleet_app.studies.inputs import as_text, is_store, read_inputs
from fleet_app.studies.locations.features import Vehicles, joined
from fleet_app.studies.locations.fleet_passes import passes_in
from fleet_app.studies.locations.layouts import Layout
from fleet_app.studies.locations.track_files import read_track_file
from fleet_app.studies.locations.tracks import vehicles_in
from fleet_app.studies.paper_table import SUFFIXES
from fleet_app.studies.replay import AS_RECORDED, Replay
from fleet_app.studies.results import Source

FLEET = "fleet passes"
LAYOUT = "tracks (Chennai's 12 columns, or ApolloScape's 10)"
Stretch = tuple[float, float, float, float]  # Latitude and longitude of two opposite corners.


@dataclass(frozen=True)
class Traffic:
    layout: str
    vehicles: Vehicles
    sources: list[Source]
    left_out: list[str]  # One message a file.
    omitted: Counter[str]  # Vehicles or passes, by the reason.
    stores: list[Path] = field(default_factory=list)  # A pass's `input` is its place in this.


def read_traffic(
    paths: Sequence[Path],
    replay: Replay = AS_RECORDED,
    resmooth: bool = False,
    lateral: bool = False,
    stretch: Stretch | None = None,
) -> Traffic:
    stores = sorted({path.resolve() for path in paths if is_store(path)})
    others = [path for path in paths if not is_store(path)]
    omitted: Counter[str] = Counter()
    parts: dict[bytes, tuple[Layout, Vehicles]] = {}
    unread = []
    for path in track(_files(others), "Looking for tracks in files"):
        with path.open("rb") as file:
            content = file_digest(file, "sha256").digest()
        if content in parts:
            unread.append(f"{as_text(path.name)} is a copy of another file")
        elif found := read_track_file(path):
            parts[content] = found[0], vehicles_in(*found, resmooth, omitted)
        else:
            unread.append(f"{as_text(path.name)} has no Chennai or ApolloScape tracks")
    if not parts:
        return _read_fleet(stores, others, replay, lateral, stretch)
    layout, vehicles = next(iter(parts.values()))[0], joined([part for _, part in parts.values()])
    if stores or any(other is not layout for other, _ in parts.values()):
        raise SafeGapError("the inputs are in different layouts; study each kind on its own")
    if stretch:
        raise SafeGapError("--stretch is for a fleet, not tracks; leave it out")
    replay.refuse_without_drives()
    for message in unread:
        say(f"Left out: {message}")
    size = f"{len(vehicles) + omitted.total():,} tracks in {len(parts):,} file(s)"
    return Traffic(
        layout.name, vehicles, [Source(layout.name, layout.credit, size)], unread, omitted
    )


def _files(paths: Sequence[Path]) -> list[Path]:
    found = {path.resolve() for path in paths if path.is_file()}
    for folder in filter(Path.is_dir, paths):
        found |= {
            path.resolve()
            for path in folder.rglob("*")
            if path.is_file() and path.suffix.lower() in SUFFIXES
            if not path.name.startswith((".", "~$")) and path.name != CLASSIFIED_FILE
        }
    return sorted(found)


def _read_fleet(
    stores: list[Path],
    drives: list[Path],
    replay: Replay,
    lateral: bool,
    stretch: Stretch | None,
) -> Traffic:
    omitted: Counter[str] = Counter()
    parts, sources, left_out = [], [], []
    # Store by store, as two of them may have trips of the same name.
    for number, paths in enumerate(filter(None, [*([store] for store in stores), drives])):
        # --column is for the drives, and no reason to refuse a store beside them.
        own = Replay(replay.config) if drives and paths is not drives else replay
        inputs = read_inputs(paths, ("rows", "passes"), own, LAYOUT)
        say(f"Measuring passes: {len(inputs.tables['passes']):,}")
        part = passes_in(inputs.tables["rows"], inputs.tables["passes"], lateral, omitted)
        names = part.names.append_column("input", pa.array(np.full(len(part), number)))
        parts.append(Vehicles(names, part.classes, part.features))
        sources += inputs.sources
        left_out += inputs.left_out
    passes = joined(parts)
    if not len(passes) + omitted.total():
        raise SafeGapError(
            "no trip has positions away from its ends and long stays; give drives with GPS"
        )
    if stretch:
        where = np.column_stack([passes.names["latitude"], passes.names["longitude"]])
        low, high = np.sort(np.reshape(stretch, (2, 2)), axis=0)
        is_outside = ~((where >= low) & (where <= high)).all(axis=1)
        passes = passes.without(is_outside, "outside the stretch", omitted)
    return Traffic(FLEET, passes, sources, left_out, omitted, stores)
