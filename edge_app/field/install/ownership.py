"""Keeps one unit's or participant's data from passing for the next one's."""

import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

import msgspec

from edge_app.config import Config, load_config
from edge_app.errors import SafeGapError
from edge_app.field.install.layout import CONFIG, DATA_DIR, EARLIER_DIR, under
from edge_app.unit.calibration_file import FILE_NAME as CALIBRATION_NAME
from edge_app.unit.durable import replace_file
from edge_app.unit.recovery import recover
from edge_app.unit.retention import delete_expired
from edge_app.unit.trip_store import (
    LEDGER_NAME,
    has_receipt,
    is_sealed,
    numbered_trips,
    parse_trip_name,
)

OWNER_NAME = "owner.json"  # Beside the trips, as they outlast the config.


class Owner(msgspec.Struct, frozen=True):
    unit: str
    participant: str | None = None
    vehicle: str | None = None
    format_version: Literal[1] = 1

    def __str__(self) -> str:
        details = ", ".join(filter(None, (self.participant, self.vehicle)))
        return f"{self.unit} ({details})" if details else self.unit


def owner_in(config: Config) -> Owner:
    trial = config.trial
    return Owner(config.unit.id, *((trial.participant, trial.vehicle) if trial else (None, None)))


def present_owner(root: Path) -> Owner | None:
    data_dir = under(root, DATA_DIR)
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((data_dir / OWNER_NAME).read_bytes(), type=Owner)
    with suppress(FileNotFoundError, SafeGapError):
        return owner_in(load_config(under(root, CONFIG)))
    names = [parse_trip_name(trip.name) for _, trip in numbered_trips(data_dir)]
    return Owner(names[0][0]) if names and names[0] else None


def note_owner(root: Path, owner: Owner) -> None:
    replace_file(under(root, DATA_DIR) / OWNER_NAME, msgspec.json.encode(owner))


def count_unsent(folder: Path) -> int:
    return sum(not has_receipt(trip) for _, trip in numbered_trips(folder))


def drop_if_sent(root: Path, folder: str) -> None:
    """Deletes the trips that the fleet has, and the folder if that is all of them."""
    aside = under(root, folder)
    delete_expired(aside, keep_days=0, elapsed_s=0, utc_s=None)
    if not numbered_trips(aside):
        shutil.rmtree(aside)


def free_folder(root: Path, owner: Owner) -> str:
    names = (f"{EARLIER_DIR}/{owner.unit}-{number}" for number in count(1))
    return next(name for name in names if not under(root, name).exists())


def set_aside(root: Path, folder: str, successor: Owner | None) -> None:
    """Moves the data, with a config that sends it under its own name. The services are stopped."""
    data_dir, aside, owner = under(root, DATA_DIR), under(root, folder), present_owner(root)
    aside.mkdir(parents=True, exist_ok=True)
    aside.chmod(0o700)
    for _, trip in numbered_trips(data_dir):
        if not is_sealed(trip):
            with suppress(SafeGapError):  # From a later version: it is kept as it is.
                recover(trip)
    with suppress(FileNotFoundError, SafeGapError):
        _write_sender_config(root, aside)
    stays = {"token", OWNER_NAME}  # These are replaced in their turn.
    if owner and successor and owner.unit == successor.unit:
        # The fleet counts trips for each participant.
        stays |= {LEDGER_NAME} if owner.participant == successor.participant else set()
        stays |= {CALIBRATION_NAME} if owner.vehicle == successor.vehicle else set()
    _move_files(data_dir, aside, stays)


def bring_back(root: Path, folder: str) -> None:
    aside = under(root, folder)
    if aside.exists():
        _move_files(aside, under(root, DATA_DIR), {"config.toml", "ca.pem", "token"})
        shutil.rmtree(aside)


def _write_sender_config(root: Path, aside: Path) -> None:
    config = load_config(under(root, CONFIG))
    if not (upload := config.upload):
        return
    url = msgspec.json.encode(upload.url).decode()
    text = f'[unit]\nid = "{config.unit.id}"\n[log]\ndir = "."\n[upload]\nurl = {url}\n'
    named = {"token": upload.token_file or f"{DATA_DIR}/token", "ca.pem": upload.ca_file}
    for name, path in named.items():
        if path:
            place = Path(path) if Path(path).is_relative_to(root) else under(root, path)
            replace_file(aside / name, place.read_bytes())
    text += 'ca_file = "ca.pem"\n' if upload.ca_file else ""
    replace_file(aside / "config.toml", text.encode())


def _move_files(source: Path, target: Path, staying: set[str]) -> None:
    """The two may be on different partitions, so nothing goes before its copy is on the card."""
    files = [path for path in source.rglob("*") if path.is_file() and not path.is_symlink()]
    moved = [path for path in files if str(path.relative_to(source)) not in staying]
    for path in moved:
        place = target / path.relative_to(source)
        place.parent.mkdir(parents=True, exist_ok=True)
        if path.stat().st_dev == place.parent.stat().st_dev:
            path.replace(place)
        else:
            replace_file(place, path.read_bytes())
    os.sync()
    for path in moved:
        path.unlink(missing_ok=True)
