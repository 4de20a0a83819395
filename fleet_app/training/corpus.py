"""Runs drives through the engine, as recorded and varied, and keeps their labelled rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from msgspec.structs import replace

from edge_app.core.engine import run_drive
from edge_app.core.outputs import Row
from edge_app.core.rules import is_segment_aggressive
from edge_app.core.samples import Sample, Start
from edge_app.core.settings import Rules, Settings
from edge_app.drives.files import read_drive
from edge_app.drives.search import describe
from edge_app.errors import SafeGapError
from fleet_app.training.credits import SYNTHETIC
from fleet_app.training.progress import track
from fleet_app.training.splits import Origin, Split, assign_splits, find_origins
from fleet_app.training.synthetic import synthetic_drive
from fleet_app.training.variation import vary

VARIATIONS = 2
SYNTHETIC_DRIVES = 200


@dataclass(frozen=True)
class LabelledDrive:
    origin: Origin
    split: Split
    as_recorded: list[Row]
    varied: list[list[Row]]


def label_recorded(
    paths: Sequence[Path], rules: Rules, seed: int, leave_out: Callable[[str], None]
) -> list[LabelledDrive]:
    """`leave_out` hears of each file that cannot be read."""
    # Sorted, so that the model does not depend on where the files are or the order they are named.
    listed = sorted(zip(find_origins(paths), (path.name for path in paths), paths, strict=True))
    splits = assign_splits(origin for origin, _, _ in listed)
    drives = []
    for origin, name, path in track(listed, "Reading drives"):
        try:
            drive = read_drive(path)
            samples = list(drive.samples)
        except SafeGapError as error:
            leave_out(str(error))
        except OSError as error:
            leave_out(describe(error, path))
        else:
            rng = Random(f"{seed} {origin.group} {name}")
            drives.append(_label(origin, splits[origin], drive.start, samples, rules, rng))
    return drives


def label_synthetic(rules: Rules, seed: int) -> list[LabelledDrive]:
    origins = [Origin(SYNTHETIC, f"{SYNTHETIC}-{n}") for n in range(SYNTHETIC_DRIVES)]
    splits = assign_splits(origins)
    drives = []
    for origin in track(origins, "Making synthetic drives"):
        rng = Random(f"{seed} {origin.group}")
        samples = list(synthetic_drive(rules, rng))
        drives.append(_label(origin, splits[origin], Start(0), samples, rules, rng))
    return drives


def segments(rows: list[Row], lengths_s: Iterable[int]) -> Iterator[tuple[list[Row], bool]]:
    """Cuts rows end to end. As on the unit, a segment with no known row is not classified."""
    start = 0
    for length_s in lengths_s:
        segment = rows[start : start + length_s]
        if len(segment) < length_s:
            return
        start += length_s
        if (aggressive := is_segment_aggressive(row.aggressive for row in segment)) is not None:
            yield segment, aggressive


def _label(
    origin: Origin, split: Split, start: Start, samples: list[Sample], rules: Rules, rng: Random
) -> LabelledDrive:
    # One unit's fallback limit says nothing about the roads these drives were on.
    settings = Settings(replace(rules, speed_limit_kmh=None))

    def rows(version: Iterable[Sample]) -> list[Row]:
        return [out for out in run_drive(start, version, settings, None) if isinstance(out, Row)]

    varied = [rows(vary(samples, rng)) for _ in range(VARIATIONS)]
    return LabelledDrive(origin, split, rows(samples), varied)
