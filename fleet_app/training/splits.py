"""Which dataset and group a drive belongs to, and so what it may be used for."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from edge_app.errors import SafeGapError
from fleet_app.training.credits import CREDITS, EVALUATION_ONLY, UNNAMED

INDEX_FILE = "index.csv"
HELD_OUT_SHARE = 0.15  # Of each dataset's groups, for validation, and as many again for the test.

Split: TypeAlias = Literal["train", "validation", "test", "evaluation_only"]


class Origin(NamedTuple):
    """A group is a driver, day or run. Its drives are too alike to sit in different splits."""

    dataset: str
    group: str


def find_origins(paths: Sequence[Path]) -> list[Origin]:
    """From the nearest index.csv that lists the file; failing that, each file is a group."""
    listed: dict[Path, Origin] = {}
    searched: set[Path] = set()
    origins = []
    for path in (given.resolve() for given in paths):
        for folder in path.parents:
            if path not in listed and folder not in searched:
                searched.add(folder)
                listed = _read_index(folder / INDEX_FILE) | listed
        origins.append(listed.get(path) or Origin(_dataset_by_folder(path), path.stem))
    return origins


def assign_splits(origins: Iterable[Origin]) -> dict[Origin, Split]:
    """Takes no seed, so that trying other seeds never moves a test group into training."""
    groups: defaultdict[str, set[str]] = defaultdict(set)
    for origin in origins:
        groups[origin.dataset].add(origin.group)
    splits: dict[Origin, Split] = {}
    by_group: dict[str, Split] = {}  # One driver may appear in two datasets.
    for dataset, names in sorted(groups.items()):
        held_out = max(1, round(HELD_OUT_SHARE * len(names))) if len(names) >= 3 else 0
        for place, name in enumerate(sorted(names, key=lambda n: sha256(n.encode()).digest())):
            split: Split = "train"
            if place < 2 * held_out:
                split = "test" if place < held_out else "validation"
            barred = dataset.lower() in EVALUATION_ONLY
            split = "evaluation_only" if barred else by_group.setdefault(name, split)
            splits[Origin(dataset, name)] = split
    return splits


def _dataset_by_folder(path: Path) -> str:
    """Only a published dataset's name is taken: any other would leak a path into the manifest."""
    folders = (folder.name.lower() for folder in path.parents)
    return next((name for name in folders if name in CREDITS), UNNAMED)


def _read_index(index: Path) -> dict[Path, Origin]:
    if not index.is_file():
        return {}
    origins = {}
    with index.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file, restval="")
        try:
            if not {"file", "group"} <= set(reader.fieldnames or ()):
                return {}  # An index of something else.
            for entry in reader:
                if not (group := entry["group"].strip()):
                    raise ValueError("the group is empty")
                path = (index.parent / entry["file"].strip()).resolve()
                dataset = entry.get("dataset", "").strip() or _dataset_by_folder(path)
                origins[path] = Origin(dataset, group)
        except (csv.Error, ValueError) as error:
            raise SafeGapError(f"{index}, line {reader.line_num}: {error}; correct it") from None
    return origins
