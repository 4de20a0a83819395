"""Takes trips off a USB stick, and leaves receipts on it for the units."""

import re
from functools import partial
from pathlib import Path

import msgspec

from edge_app.config import UNIT_ID_PATTERN
from edge_app.errors import SafeGapError
from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import receipt_path
from edge_app.upload.outbox import file_problem
from edge_app.upload.protocol import PIECE_BYTES, manifest_of, says, sign
from edge_app.upload.stick import HEALTH_NAME, STICK_FOLDER, claim_path, read_small
from fleet_app.receiver.ledger import record_heartbeat
from fleet_app.receiver.store import Store


class Imported(msgspec.Struct):
    received: list[str] = []
    already_held: list[str] = []
    failed: dict[str, str] = {}


def import_stick(store: Store, stick: Path) -> Imported:
    if not (stick / STICK_FOLDER).is_dir():
        raise SafeGapError(
            f"{stick} has no {STICK_FOLDER} folder; fill it with `safegap upload --usb`"
        )
    result = Imported()
    for folder in sorted((stick / STICK_FOLDER).iterdir()):
        if folder.is_symlink() or not re.fullmatch(UNIT_ID_PATTERN, folder.name):
            continue
        # Names that begin with a dot are what macOS leaves on a stick.
        for file in [*sorted(folder.glob("[!.]*.mcap")), *folder.glob(HEALTH_NAME)]:
            try:
                _import_file(store, folder.name, file, result)
            except SafeGapError as error:
                result.failed[f"{folder.name}/{file.name}"] = str(error)
            except OSError as error:
                result.failed[f"{folder.name}/{file.name}"] = file_problem(error)
    return result


def _import_file(store: Store, unit: str, file: Path, result: Imported) -> None:
    if file.is_symlink() or not file.is_file():
        raise SafeGapError("it is not a plain file; remove it from the stick")
    manifest, claim = manifest_of(file), read_small(claim_path(file))
    facts = file.name, manifest.sha256, manifest.size_bytes
    keys = [k for k in store.registry.signing_keys(unit) if says(claim, sign(k, "claim", *facts))]
    if not keys:
        raise SafeGapError(
            "it is damaged, or its unit's token is unknown or revoked; "
            "check --store and `safegap fleet token list`, then copy it from the unit again"
        )
    if file.name == HEALTH_NAME:
        record_heartbeat(store.registry, unit, read_small(file), "usb")
        claim_path(file).unlink()  # Or the next import would pass it off as news.
        file.unlink()
        return
    with store.locked(unit), file.open("rb") as source:
        if not (held := store.holds(unit, *facts)):
            store.add(unit, *facts, iter(partial(source.read, PIECE_BYTES), b""))
    replace_file(receipt_path(file), msgspec.json.encode(sign(keys[0], "receipt", *facts)))
    (result.already_held if held else result.received).append(file.name)
