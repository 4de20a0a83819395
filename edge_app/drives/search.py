"""Finds the drives among files and folders, and gives each a result folder of its own."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_app.drives import trip_log
from edge_app.drives.files import drive_stem, is_meant_as_drive
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.drives.results import FILE_NAMES, is_result_file


@dataclass(frozen=True)
class Job:
    path: Path
    folder: Path
    size_bytes: int
    mapping: ColumnMapping | None = None


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    failures: list[tuple[Path, str]] = field(default_factory=list)  # Each message names its path.
    others: list[Path] = field(default_factory=list)  # Met in a folder, and no drives.

    @property
    def passed_over(self) -> int:
        return len(self.others)


def plan_replay(
    paths: Sequence[Path],
    out: Path,
    mapping: ColumnMapping | None = None,
    *,
    trip_logs_only: bool = False,
) -> Plan:
    plan = Plan()
    found: dict[Path, tuple[Path, int]] = {}  # By real path: a file reached twice runs once.
    for given in paths:
        try:
            is_folder = given.is_dir()
        except OSError:
            is_folder = False
        for path in _files_under(given, out, plan) if is_folder else [given]:
            try:
                if is_folder and not _is_wanted(path, trip_logs_only, mapping):
                    plan.others.append(path)
                    continue
                size_bytes = path.stat().st_size
                found.setdefault(path.resolve(), (path, size_bytes))
            except OSError as error:
                plan.failures.append((path, describe(error, path)))
    names = _folder_names([path for path, _ in found.values()])
    for (path, size_bytes), name in zip(found.values(), names, strict=True):
        targets = (Path(os.path.realpath(out / name / file_name)) for file_name in FILE_NAMES)
        if at_risk := next((found[target][0] for target in targets if target in found), None):
            message = f"the results of {path} would overwrite {at_risk}; use another --out"
            plan.failures.append((path, message))
        else:
            plan.jobs.append(Job(path, out / name, size_bytes, mapping))
    return plan


def describe(error: OSError, path: Path) -> str:
    cause = error.strerror or error
    return f"{error.filename or path}: {cause}; check the path, its permissions and its disk"


def _is_wanted(path: Path, trip_logs_only: bool, mapping: ColumnMapping | None) -> bool:
    if trip_logs_only and path.suffix.lower() != trip_log.SUFFIX:
        return False
    return path.is_file() and not is_result_file(path) and is_meant_as_drive(path, mapping)


def _files_under(top: Path, out: Path, plan: Plan) -> Iterator[Path]:
    """Follows links to folders, each folder once."""

    def report(error: OSError) -> None:
        plan.failures.append((Path(error.filename), describe(error, top)))

    seen = {os.path.realpath(top), os.path.realpath(out)}
    for parent, folders, files in os.walk(top, onerror=report, followlinks=True):
        listed = sorted(name for name in folders if not name.startswith("."))
        folders.clear()
        for name in listed:
            if (real := os.path.realpath(Path(parent, name))) not in seen:
                seen.add(real)
                folders.append(name)
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def _folder_names(paths: Sequence[Path]) -> list[str]:
    """The stem; where stems clash, the parent folder's name first; failing that, a number.

    Letter case tells no names apart, as on many disks it does not.
    """
    stems = [drive_stem(path).lstrip(".") or "drive" for path in paths]
    uses = Counter(stem.casefold() for stem in stems)
    taken = {stem for stem, count in uses.items() if count == 1}
    numbers: Counter[str] = Counter()
    names = []
    for path, stem in zip(paths, stems, strict=True):
        name = stem
        if uses[stem.casefold()] > 1:
            name = base = f"{path.parent.resolve().name}-{stem}".lstrip(".-") or stem
            while name.casefold() in taken:
                numbers[base] += 1
                name = f"{base}-{numbers[base] + 1}"
            taken.add(name.casefold())
        names.append(name)
    return names
