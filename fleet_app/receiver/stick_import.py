"""Takes trips and messages off a USB stick, and leaves receipts and schedules for the units."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import msgspec

from edge_app.config import UNIT_ID_PATTERN
from edge_app.errors import SafeGapError
from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import receipt_path
from edge_app.upload.outbox import file_problem, read_small
from edge_app.upload.protocol import PIECE_BYTES, ScheduleNews, manifest_of, says, sign
from edge_app.upload.stick import (
    FAREWELL_NAME,
    HEALTH_NAME,
    SCHEDULE_NAME,
    STICK_FOLDER,
    claim_path,
    unit_folder,
)
from fleet_app.receiver.heartbeats import record_heartbeat, take_farewell
from fleet_app.receiver.placements import read_placements, signed_schedule
from fleet_app.receiver.registry import Holder, Registry
from fleet_app.receiver.store import Store

TRIPS = "[!.]*.mcap"  # Names that begin with a dot are what macOS leaves on a stick.


class Imported(msgspec.Struct):
    received: list[str] = []
    already_held: list[str] = []
    deinstalled: list[str] = []
    failed: dict[str, str] = {}


def import_stick(
    store: Store, stick: Path, track: Callable[[Sequence[Path]], Iterable[Path]] = iter
) -> Imported:
    if not (stick / STICK_FOLDER).is_dir():
        raise SafeGapError(
            f"{stick} has no {STICK_FOLDER} folder; fill it with `safegap upload --usb`"
        )
    result = Imported()
    files: list[Path] = []
    for folder in sorted((stick / STICK_FOLDER).iterdir()):
        if folder.is_symlink() or not re.fullmatch(UNIT_ID_PATTERN, folder.name):
            continue
        messages = [*folder.glob(HEALTH_NAME), *folder.glob(FAREWELL_NAME)]
        files += [*sorted(folder.glob(TRIPS)), *messages]
    for file in track(files):
        unit = file.parent.name
        try:
            _import_file(store, unit, file, result)
        except SafeGapError as error:
            result.failed[f"{unit}/{file.name}"] = str(error)
        except OSError as error:
            result.failed[f"{unit}/{file.name}"] = file_problem(error)
    try:
        leave_schedules(store.registry, stick)
    except OSError as error:
        result.failed[SCHEDULE_NAME] = file_problem(error)
    return result


def leave_schedules(registry: Registry, stick: Path) -> None:
    """For every unit in the trial, as the stick may go to any car next."""
    for placed in read_placements(registry):
        holders = registry.holders(placed.unit)
        live = [h for h in holders if h.placement == placed.id and not h.revoked]
        if live and not (stick / STICK_FOLDER / placed.unit).is_symlink():
            news = msgspec.json.encode(ScheduleNews(signed_schedule(registry, live)))
            if read_small(file := unit_folder(stick, placed.unit) / SCHEDULE_NAME) != news:
                replace_file(file, news)


def _import_file(store: Store, unit: str, file: Path, result: Imported) -> None:
    if file.is_symlink() or not file.is_file():
        raise SafeGapError("it is not a plain file; remove it from the stick")
    manifest, claim = manifest_of(file), read_small(claim_path(file))
    facts = file.name, manifest.sha256, manifest.size_bytes
    holders = store.registry.holders(unit)
    sender = next((h for h in holders if says(claim, sign(h.key, "claim", *facts))), None)
    if not sender or (sender.revoked and file.name != FAREWELL_NAME):
        raise SafeGapError(
            "it is damaged, or its unit's token is unknown or revoked; "
            "check --store and `safegap fleet token list`, then copy it from the unit again"
        )
    if file.name == FAREWELL_NAME:
        _import_farewell(store, sender, file, result)
    elif file.name == HEALTH_NAME:
        record_heartbeat(store.registry, sender, read_small(file), "usb")
        _remove(file)  # Or the next import would pass it off as news.
    else:
        with store.locked(unit), file.open("rb") as source:
            if not (held := store.holds(sender, *facts)):
                store.add(sender, *facts, iter(partial(source.read, PIECE_BYTES), b""))
        replace_file(receipt_path(file), msgspec.json.encode(sign(sender.key, "receipt", *facts)))
        (result.already_held if held else result.received).append(file.name)


def _import_farewell(store: Store, sender: Holder, file: Path, result: Imported) -> None:
    folder = file.parent
    if not sender.revoked:
        trips = list(folder.glob(TRIPS))
        if any(f"{sender.unit}/{trip.name}" in result.failed for trip in trips):
            raise SafeGapError(
                "a revoked unit's trips cannot be taken, and one of its trips failed; "
                "put that right or move it off the stick, then import again"
            )
        for leftover in [*trips, folder / SCHEDULE_NAME]:  # No unit will come to clear them.
            _remove(leftover)
    taken = take_farewell(store.registry, sender, read_small(file), "usb")
    _remove(file)
    if not taken:
        raise SafeGapError(
            "the unit is wiped, but its token had been revoked, so its farewell does not count; "
            f"run `safegap fleet release {sender.unit}` if that is not done yet"
        )
    result.deinstalled.append(sender.unit)


def _remove(file: Path) -> None:
    for path in (file, claim_path(file), receipt_path(file)):
        path.unlink(missing_ok=True)
