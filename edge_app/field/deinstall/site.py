"""One config and the data that it names: where they are, and how they are wiped."""

import os
from contextlib import suppress
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from edge_app.config import Config, load_config, parked_path
from edge_app.errors import SafeGapError
from edge_app.field.install.layout import is_live, under
from edge_app.field.install.ownership import OWNER_NAME
from edge_app.field.records import RECORDS_FOLDER, RecordKind
from edge_app.trial import SCHEDULE_NAME
from edge_app.unit import calibration_file, status_socket
from edge_app.unit.durable import sync_path
from edge_app.unit.locks import DAEMON_NAME, VISIT_NAME
from edge_app.unit.retention import AGES_NAME
from edge_app.unit.trip_store import LEDGER_NAME, parse_trip_name, trips_dir
from edge_app.unit.utc import TRUSTED_TIME_NAME
from edge_app.upload.link import token_path

FAREWELL_NAME = "deinstall.json"
# Trips come before their receipts, or a cut would leave one looking unsent.
TRIP_SUFFIXES = (".mcap", ".draft", ".private", ".dropped", ".receipt.new", ".receipt")
STATE_NAMES = (
    *(LEDGER_NAME, AGES_NAME, SCHEDULE_NAME, TRUSTED_TIME_NAME, OWNER_NAME),
    *(calibration_file.FILE_NAME, status_socket.NAME, DAEMON_NAME),
    *(f"{RECORDS_FOLDER}/{kind}.json" for kind in get_args(RecordKind)),
)


def has_config(config_path: Path) -> bool:
    return config_path.exists() or parked_path(config_path).exists()


class Site:
    def __init__(self, config_path: Path, root: Path) -> None:
        self.config_path, self._root = config_path, root
        config = load_config(config_path if config_path.exists() else parked_path(config_path))
        self.log_dir = self._place(config.log.dir)
        if not self.log_dir.is_dir():
            raise SafeGapError(
                f"{self.log_dir} is missing, so the trips cannot be checked; mount or make it"
            )
        upload = config.upload
        if upload and upload.ca_file:
            upload = replace(upload, ca_file=str(self._place(upload.ca_file)))
        self.config: Config = replace(
            config, log=replace(config.log, dir=str(self.log_dir)), upload=upload
        )
        self.token_path = self._place(str(token_path(config)))
        self.farewell_path = self.log_dir / FAREWELL_NAME

    def park_config(self) -> None:
        """With no config the unit cannot start, even after a reboot, but this can run again."""
        if self.config_path.exists():
            self.config_path.replace(parked_path(self.config_path))
            sync_path(self.config_path.parent)

    def wipe_data(self) -> None:
        """By name, never by folder: log.dir may hold other people's files."""
        trips = trips_dir(self.log_dir)
        for suffix in TRIP_SUFFIXES:
            for path in list(trips.glob(f"*{suffix}")):
                if parse_trip_name(f"{path.name.removesuffix(suffix)}.mcap"):
                    path.unlink(missing_ok=True)
            if trips.is_dir():
                sync_path(trips)
        for name in STATE_NAMES:
            _delete(self.log_dir / name)
        if trace := self.config.outputs.trace:
            _delete(self._place(trace))
        for pipe in self.log_dir.glob(".lgd-nfy*"):  # The GPIO library's.
            pipe.unlink()
        for folder in (trips, self.log_dir / RECORDS_FOLDER):
            with suppress(OSError):
                folder.rmdir()
        os.sync()

    def wipe_identity(self) -> None:
        """The config goes last, as it is how a later run would find the rest."""
        for path in (self.token_path, self.farewell_path, self.log_dir / VISIT_NAME):
            _delete(path)
        os.sync()
        parked = parked_path(self.config_path)
        _delete(parked.resolve())  # If it is a link, the private zones are at its other end.
        _delete(parked)
        os.sync()

    def _place(self, text: str) -> Path:
        """The paths in a mounted card's config are paths on that card."""
        path, root = Path(text).expanduser(), self._root.absolute()
        on_card = not is_live(root) and self.config_path.absolute().is_relative_to(root)
        if not on_card:
            return path
        inside = path.relative_to(root) if path.is_relative_to(root) else path
        return under(root, f"{inside}/_").parent  # So that its own last link is checked too.


def _delete(path: Path) -> None:
    for version in (path.with_name(f"{path.name}.new"), path):
        if not (version.is_dir() or version.is_char_device()):
            version.unlink(missing_ok=True)
