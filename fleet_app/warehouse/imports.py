"""Takes in files that came from no unit: keeps a copy of each, and queues it."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from edge_app.drives import trip_log
from edge_app.drives.files import SUFFIXES, drive_stem
from edge_app.drives.search import Job, describe, plan_replay
from edge_app.errors import SafeGapError
from edge_app.unit.trip_store import parse_trip_name
from fleet_app.receiver.files import LocalFiles
from fleet_app.receiver.gone import ALLOW_BACK, ERASED, is_erased, why_gone
from fleet_app.receiver.registry import now_utc
from fleet_app.tables.derive import UNNAMED
from fleet_app.tables.participant import participant_name
from fleet_app.warehouse.catalogue import Source
from fleet_app.warehouse.task import Reading
from fleet_app.warehouse.warehouse import Warehouse
from fleet_app.warehouse.writer import SCRATCH_PREFIX

MOST_NAMED = 20
QUEUE = """
INSERT INTO sources (trip, participant, file, location, sha256, size_bytes, added_utc, reading,
    state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'waiting')
"""


@dataclass
class Taken:
    queued: int = 0
    already_held: int = 0
    passed_over: list[Path] = field(default_factory=list)
    failed: list[dict[str, str]] = field(default_factory=list)


def take_in(
    warehouse: Warehouse,
    paths: Sequence[Path],
    participant: str | None = None,
    reading: Reading | None = None,
    track: Callable[[Sequence[Job]], Iterable[Job]] = iter,
) -> Taken:
    reading = reading or Reading()
    plan = plan_replay(paths, warehouse.root, reading.mapping)
    if not plan.jobs and not plan.failures:
        seen = f" (passed over: {some_names(plan.others)})" if plan.others else ""
        raise SafeGapError(
            f"no drive in {', '.join(map(str, paths))}{seen}; "
            "name trip logs, app exports, GPS tracks, or tables with --column"
        )
    taken = Taken(passed_over=plan.others)
    failures = list(plan.failures)
    for job in track(plan.jobs):
        try:
            _check_labels(job.path, participant, reading)
            if _take(warehouse, job.path, participant, reading):
                taken.queued += 1
            else:
                taken.already_held += 1
        except SafeGapError as error:
            failures.append((job.path, str(error)))
        except OSError as error:
            failures.append((job.path, describe(error, job.path)))
    taken.failed = [{"file": str(path), "reason": reason} for path, reason in failures]
    return taken


def some_names(paths: Sequence[Path]) -> str:
    """Those that could be drives come first, so that a folder of photos hides none."""
    ordered = sorted(paths, key=lambda path: path.suffix.lower() not in SUFFIXES)
    more = f" and {len(paths) - MOST_NAMED:,} more" if len(paths) > MOST_NAMED else ""
    return ", ".join(map(str, ordered[:MOST_NAMED])) + more


def _check_labels(path: Path, participant: str | None, reading: Reading) -> None:
    """Under another name, a trip would escape its driver's erasure."""
    if path.suffix.lower() != trip_log.SUFFIX or not (participant or reading.phase):
        return
    drive = trip_log.read_trip_log(path)
    trial = drive.config.trial if drive.config else None
    for label, given, own in (
        ("participant", participant, participant_name(trial.participant) if trial else None),
        ("phase", reading.phase, drive.start.phase),
    ):
        if given and own and given != own:
            raise SafeGapError(
                f"{path} says its {label} is {own}, not {given}; leave out --{label}"
            )


def _take(warehouse: Warehouse, path: Path, participant: str | None, reading: Reading) -> bool:
    """False if the store has these bytes, and reads them as it is now told to."""
    files, name = LocalFiles(warehouse.root), path.name.encode(errors="replace").decode()
    with (
        warehouse.writing(),
        TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=warehouse.folder) as folder,
    ):
        copy = shutil.copyfile(path, Path(folder, "copy"))  # The original may still be growing.
        with copy.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        with warehouse.registry.transaction() as db:
            if why := why_gone(db, sha256):
                how = "was erased from" if why == ERASED else "is past the retention period of"
                raise SafeGapError(f"{path} {how} this store; leave it out")
            if participant and is_erased(db, participant):
                raise SafeGapError(f"{participant} was erased; {ALLOW_BACK}")
        location = f"imports/{sha256}"
        sql = "SELECT * FROM sources WHERE sha256 = ? AND state != 'duplicate'"
        if known := warehouse.registry.query(sql, sha256):
            is_queued = _read_again(warehouse, known[0], name, participant, reading)
            if known[0]["location"] != location:
                return is_queued
        else:
            is_log = path.suffix.lower() == trip_log.SUFFIX  # It names its own participant.
            owner = participant or (None if is_log else UNNAMED)
            about = name, location, sha256, copy.stat().st_size, now_utc(), _encode(reading)
            warehouse.registry.query(QUEUE, _free_name(warehouse, name, sha256), owner, *about)
            is_queued = True
        # The catalogue comes first, so no kill leaves a copy that an erasure would not find.
        files.add(location, copy, sha256)
        files.settle(location)
    return is_queued


def _read_again(
    warehouse: Warehouse, known: Source, name: str, participant: str | None, reading: Reading
) -> bool:
    """Options that are given replace the old ones, but a trip never changes its driver unasked."""
    if participant and known["participant"] not in (None, UNNAMED, participant):
        raise SafeGapError(
            f"it is already {known['participant']}'s trip {known['trip']}; check --participant"
        )
    if known["placement"] is not None:
        return False
    old = msgspec.json.decode(known["reading"], type=Reading)
    given = {key: value for key, value in msgspec.structs.asdict(reading).items() if value}
    new, owner = msgspec.structs.replace(old, **given), participant or known["participant"]
    if known["state"] != "set aside" and (new, owner) == (old, known["participant"]):
        return False
    warehouse.registry.query(
        "UPDATE sources SET state = 'waiting', participant = ?, reading = ?, file = ? "
        "WHERE trip = ?",
        *(owner, _encode(new), known["file"] if known["part"] else name, known["trip"]),
    )
    return True


def _free_name(warehouse: Warehouse, name: str, sha256: str) -> str:
    stem = drive_stem(Path(name)) or "drive"
    if not warehouse.registry.query("SELECT 1 FROM sources WHERE trip = ?", stem):
        return stem
    if parse_trip_name(name):  # It has a random part, so this is the same trip.
        raise SafeGapError(f"{name} is already stored with other bytes; compare the two")
    return f"{stem}-{sha256[:12]}"


def _encode(reading: Reading) -> str:
    return msgspec.json.encode(reading).decode()
