"""Finds the drives that a study is given, and has the engine label their rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from edge_app.config import Config
from edge_app.core.engine import run_drive
from edge_app.core.outputs import Row
from edge_app.drives.files import read_drive
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.drives.search import describe, plan_replay
from edge_app.errors import SafeGapError
from fleet_app.progress import say, track
from fleet_app.studies.inputs import as_text
from fleet_app.studies.published import published_in
from fleet_app.training.credits import CREDITS, EVALUATION_ONLY
from fleet_app.training.splits import find_origins


@dataclass(frozen=True)
class LabelledDrive:
    name: str
    dataset: str
    group: str
    rows: list[Row]
    published_in: str | None = None

    @property
    def evaluation_only(self) -> bool:
        return self.dataset.lower() in EVALUATION_ONLY


@dataclass(frozen=True)
class Corpus:
    drives: list[LabelledDrive]
    left_out: list[str]  # One message a file.


class Dataset(Struct, frozen=True):
    name: str
    credit: str | None
    evaluation_only: bool
    files: list[str]
    groups: int
    rows: int
    aggressive_rows: int


def read_drives(
    paths: Sequence[Path], out: Path, config: Config, mapping: ColumnMapping | None = None
) -> Corpus:
    plan = plan_replay(paths, out, mapping)
    failures = list(plan.failures)
    files = [job.path for job in plan.jobs]
    # Sorted, so that no result depends on the order in which the files are named.
    listed = sorted(zip(find_origins(files), (path.name for path in files), files, strict=True))
    drives = []
    for origin, name, path in track(listed, "Reading drives"):
        try:
            drive = read_drive(path, config, mapping)
            outputs = run_drive(drive.start, drive.samples, config, None)
            rows = [output for output in outputs if isinstance(output, Row)]
        except SafeGapError as error:
            failures.append((path, str(error)))
        except OSError as error:
            failures.append((path, describe(error, path)))
        else:
            group, public = as_text(origin.group), published_in(path, drive)
            drives.append(LabelledDrive(as_text(name), origin.dataset, group, rows, public))
    if not drives:
        cause = failures[0][1] if failures else "name drive CSVs, trip logs or folders of them"
        raise SafeGapError(f"no drive to study: {cause}")
    for _, message in failures:
        say(f"Left out: {message}")
    # A report gets passed on, so it names files but not the folders that hold them.
    return Corpus(drives, [as_text(text.replace(str(path), path.name)) for path, text in failures])


def describe_datasets(drives: Sequence[LabelledDrive]) -> list[Dataset]:
    by_name: defaultdict[str, list[LabelledDrive]] = defaultdict(list)
    for drive in drives:
        by_name[drive.dataset].append(drive)
    return [
        Dataset(
            name=name,
            credit=_credit(members),
            evaluation_only=members[0].evaluation_only,
            files=[drive.name for drive in members],
            groups=len({drive.group for drive in members}),
            rows=sum(len(drive.rows) for drive in members),
            aggressive_rows=sum(bool(row.aggressive) for drive in members for row in drive.rows),
        )
        for name, members in sorted(by_name.items())
    ]


def _credit(drives: Sequence[LabelledDrive]) -> str | None:
    names = {drive.published_in or drive.dataset.lower() for drive in drives}
    return " ".join(CREDITS[name] for name in sorted(names & CREDITS.keys())) or None
