"""One pass over the unsent trips: a heartbeat, then each trip, oldest first."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event

import msgspec

from edge_app.config import TrialConfig
from edge_app.unit.trip_store import receipt_path
from edge_app.upload.backoff import Backoff
from edge_app.upload.heartbeat import health_message, take_schedule
from edge_app.upload.link import Denied, Link, Refused, Unavailable
from edge_app.upload.outbox import (
    Report,
    check_owner,
    file_problem,
    keep_receipt,
    sendable_trips,
    unsent_trips,
)
from edge_app.upload.protocol import (
    PIECE_BYTES,
    Kind,
    Wanted,
    manifest_of,
    says,
    sha256_of,
    sign,
    sign_bytes,
)

TRIES = 4  # In a row with no progress. Some 5 s of back-off lie between them.
NOT_THE_RECEIVER = "the answer is not the receiver's; check upload.url, or for a captive portal"

Progress = Callable[[str, int, int], None]  # A trip's name, bytes delivered, bytes in all.


def no_progress(name: str, done_bytes: int, size_bytes: int) -> None:
    pass


class Stopped(Exception):
    pass


class Sender:
    def __init__(
        self,
        log_dir: Path,
        unit: str,
        key: bytes,
        link: Link,
        stop: Event,
        backoff: Backoff,
        progress: Progress = no_progress,
        trial: TrialConfig | None = None,
    ) -> None:
        self.report = Report()
        self.may_recover = True  # Without anyone's help.
        self.retry_after_s = 0.0  # What the receiver asked for when the pass gave up.
        self._log_dir, self._unit, self._key, self._link = log_dir, unit, key, link
        self._stop, self._backoff, self._progress = stop, backoff, progress
        self._trial = trial
        self._failures = 0

    def run(self, recheck: bool = False) -> Report:
        """With `recheck` trips that have a receipt are offered too, and sent again if wanted."""
        self.report.failed.clear()
        self._backoff.reset()
        try:
            self._check_in()
            for trip in (sendable_trips if recheck else unsent_trips)(self._log_dir):
                self._try_trip(trip)
        except (Unavailable, Denied) as error:
            self.report.problem = str(error)
            self.may_recover = isinstance(error, Unavailable)
        except Stopped:
            pass
        finally:
            self._link.close()
        self.report.waiting = len(unsent_trips(self._log_dir))
        return self.report

    def revoke(self, farewell: bytes) -> bool:
        """Whether the fleet has the farewell. If not, it had revoked the token by itself."""
        kinds: list[Kind] = []
        try:
            self._persist(
                lambda: kinds.append(self._post("revoke", farewell, "revoked", "void")[0])
            )
        finally:
            self._link.close()
        return kinds == ["revoked"]

    def _check_in(self) -> None:
        try:
            self._persist(self.heartbeat)
        except Refused as error:
            self.report.failed["heartbeat"] = str(error)

    def _try_trip(self, trip: Path) -> None:
        try:
            check_owner(trip, self._unit)
            self._send(trip)
            self.report.sent.append(trip.name)
        except OSError as error:
            if trip.exists():
                self.report.failed[trip.name] = file_problem(error)
        except Refused as error:
            self.report.failed[trip.name] = str(error)
        except Unavailable as error:
            # If a heartbeat gets through, the trouble is with this trip, and the rest can go.
            self._pause(error)
            self._check_in()
            self.report.failed[trip.name] = str(error)

    def _persist(self, step: Callable[[], None]) -> None:
        self._failures = 0
        while not self._stop.is_set():
            try:
                step()
            except Unavailable as error:
                self._failures += 1
                self.report.problem, self.retry_after_s = str(error), error.retry_after_s
                if self._failures >= TRIES:
                    raise
                self._pause(error)
            else:
                self.report.problem, self.retry_after_s = None, 0.0
                self._backoff.reset()
                return
        raise Stopped

    def _pause(self, error: Unavailable) -> None:
        self._link.close()  # The other end would drop it while we wait.
        if self._stop.wait(self._backoff.delay_s(error.retry_after_s)):
            raise Stopped

    def heartbeat(self) -> None:
        """One try. The answer may bring a new schedule."""
        answer = self._post("heartbeat", health_message(self._log_dir, self._trial), "heard")[1]
        self.report.heartbeat = True
        if take_schedule(self._log_dir, self._unit, self._key, self._trial, answer, self.report):
            # At once, as the car may be about to lose its power for a week.
            self._post("heartbeat", health_message(self._log_dir, self._trial), "heard")

    def _post(self, path: str, body: bytes, *kinds: Kind) -> tuple[Kind, bytes]:
        """The answer, and which of these statements about the body the receiver signed in it."""
        answer = self._link.request("POST", path, body)
        for kind in kinds:
            if says(answer, sign_bytes(self._key, kind, self._unit, body)):
                return kind, answer
        raise Unavailable(NOT_THE_RECEIVER)

    def _send(self, trip: Path) -> None:
        manifest = manifest_of(trip)
        receipt = sign(self._key, "receipt", trip.name, manifest.sha256, manifest.size_bytes)
        offer = partial(
            self._link.request, "POST", f"trips/{trip.name}", msgspec.json.encode(manifest)
        )
        places = {piece: index for index, piece in enumerate(manifest.pieces)}
        delivered: set[str] = set()

        def send_piece(piece: str) -> None:
            if self._stop.is_set():
                raise Stopped
            with trip.open("rb") as file:
                file.seek(places[piece] * PIECE_BYTES)
                data = file.read(PIECE_BYTES)
            if sha256_of(data) != piece:
                raise Refused("it reads differently each time; replace the SD card")
            self._link.request("PUT", f"pieces/{piece}", data)
            if piece not in delivered:  # Only new ground counts, so the retries have an end.
                delivered.add(piece)
                self._failures = 0
                self._backoff.reset()

        def attempt() -> None:
            if says(answer := offer(), receipt):
                return
            missing = _missing(answer, places)
            receipt_path(trip).unlink(missing_ok=True)  # If it has one, the fleet lost the trip.
            for index, piece in enumerate(missing):
                left_bytes = (len(missing) - index) * PIECE_BYTES
                done_bytes = max(manifest.size_bytes - left_bytes, 0)
                self._progress(trip.name, done_bytes, manifest.size_bytes)
                send_piece(piece)
            if not says(offer(), receipt):
                raise Unavailable("the receiver took the pieces but gave no receipt; read its log")

        self._persist(attempt)
        keep_receipt(trip, receipt)
        self._progress(trip.name, manifest.size_bytes, manifest.size_bytes)


def _missing(answer: bytes, places: dict[str, int]) -> list[str]:
    try:
        missing = msgspec.json.decode(answer, type=Wanted).missing
    except (ValueError, RecursionError):
        raise Unavailable(NOT_THE_RECEIVER) from None
    if not places.keys() >= set(missing):
        raise Unavailable(NOT_THE_RECEIVER)
    return list(dict.fromkeys(missing))
