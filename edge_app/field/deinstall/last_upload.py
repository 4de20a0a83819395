"""A unit's last dealings with the fleet: the trips that are left, and the farewell."""

from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Literal, TypeAlias

import msgspec

from edge_app.errors import SafeGapError
from edge_app.field.deinstall.site import Site
from edge_app.unit.durable import replace_file
from edge_app.unit.recovery import recover
from edge_app.unit.trip_store import (
    is_sealed,
    load_ledger,
    numbered_trips,
    parse_trip_name,
    receipt_path,
    record_removals,
)
from edge_app.upload import stick as usb
from edge_app.upload.backoff import Backoff
from edge_app.upload.heartbeat import health_message
from edge_app.upload.link import Link, read_token
from edge_app.upload.outbox import Report, has_true_receipt, sendable_trips
from edge_app.upload.protocol import signing_key
from edge_app.upload.sender import Progress, Sender

TokenFate: TypeAlias = Literal["revoked", "revoked by the fleet", "on the stick", "none"]


class Farewell(msgspec.Struct):
    """Kept from before the wipe until the fleet has it, so that a cut loses no news."""

    message: str
    discarded: list[str]
    format_version: Literal[1] = 1


class LastUpload:
    def __init__(self, site: Site, stick: Path | None, progress: Progress) -> None:
        self.site, self._stick, self._progress = site, stick, progress
        self.unit = site.config.unit.id
        has_token = site.config.upload and site.token_path.exists()
        self.token = read_token(site.token_path) if has_token else None
        self.farewell: Farewell | None = None
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self.farewell = msgspec.json.decode(site.farewell_path.read_bytes(), type=Farewell)
        self.report = Report()
        self.safe: list[str] = []
        self.unsent: dict[str, str] = {}  # With the reason.

    @property
    def is_wiped(self) -> bool:
        return bool(self.farewell) and not numbered_trips(self.site.log_dir)

    def deliver(self) -> None:
        if self.is_wiped:
            return
        log_dir = self.site.log_dir
        record_removals(log_dir)
        private = load_ledger(log_dir).private
        trips = [trip for number, trip in numbered_trips(log_dir) if number not in private]
        for trip in trips:
            if not is_sealed(trip):
                try:
                    recover(trip)
                except (SafeGapError, OSError) as error:
                    self.unsent[trip.name] = f"it cannot be sealed: {error}"
        if self.token:
            self._send(self.token)
        else:
            self.report.problem = "the unit has no [upload] or no token"
        for trip in trips:
            if why := self.unsent.get(trip.name) or self._doubt(trip):
                self.unsent[trip.name] = why
            else:
                self.safe.append(trip.name)

    def write_farewell(self, discarded: list[str]) -> None:
        if self.is_wiped:
            return
        names = sorted({*discarded, *(self.farewell.discarded if self.farewell else ())})
        numbers = [
            found[1] for n in names if (found := parse_trip_name(n)) and found[0] == self.unit
        ]
        message = health_message(self.site.log_dir, self.site.config.trial, discarded=numbers)
        self.farewell = Farewell(message.decode(), names)
        replace_file(self.site.farewell_path, msgspec.json.encode(self.farewell))

    def revoke(self) -> TokenFate:
        if not self.token or not self.farewell:
            return "none"
        message = self.farewell.message.encode()
        if self._stick:
            file = usb.unit_folder(self._stick, self.unit) / usb.FAREWELL_NAME
            usb.leave_message(file, signing_key(self.token), message)
            return "on the stick"
        try:
            is_taken = self._sender(self.token).revoke(message)
        except SafeGapError as error:
            cause = str(error).partition("; ")[0]
            raise SafeGapError(
                f"the trips are wiped, but the token is not revoked: {cause}; "
                "run this again with a signal, or with --usb DIR"
            ) from None
        return "revoked" if is_taken else "revoked by the fleet"

    def _send(self, token: str) -> None:
        log_dir, key = self.site.log_dir, signing_key(token)
        if self._stick:  # The network's pass offers every trip, with a receipt or not.
            for trip in sendable_trips(log_dir):
                with suppress(OSError):
                    if not has_true_receipt(trip, key):
                        receipt_path(trip).unlink(missing_ok=True)
            trial = self.site.config.trial
            self.report = usb.exchange(log_dir, self.unit, key, self._stick, self._progress, trial)
        else:
            self.report = self._sender(token).run(recheck=True)

    def _doubt(self, trip: Path) -> str | None:
        if why := self.report.failed.get(trip.name):
            return why
        if trip.name in self.report.copied:
            return "it is on the stick, and its receipt has yet to come back"
        try:
            if self.token and has_true_receipt(trip, signing_key(self.token)):
                return None
        except OSError as error:
            return f"it cannot be read: {error.strerror}"
        return self.report.problem or "its receipt does not match it"

    def _sender(self, token: str) -> Sender:
        config, key = self.site.config, signing_key(token)
        assert config.upload
        link = Link(config.upload.url, self.unit, token, config.upload.ca_file)
        return Sender(
            self.site.log_dir,
            self.unit,
            key,
            link,
            Event(),
            Backoff(),
            self._progress,
            config.trial,
        )
