"""A receiver for the unit to upload to, and a backlog to keep it uploading."""

import secrets
import subprocess
from math import ceil
from random import Random

from edge_app.bench.programs import running
from edge_app.bench.receiver import BYTES_PER_S
from edge_app.config import UnitConfig
from edge_app.drives.trip_log_chunks import OPENING, SEAL
from edge_app.errors import SafeGapError
from edge_app.sim.rig import Rig
from edge_app.unit.trip_store import trip_name, trips_dir

TRIP_BYTES = 13_000_000  # About an hour with every sensor.
FIRST_BACKLOG_NUMBER = 1000


class Uploads:
    """Adds [upload] to the rig's config. The receiver ends with the rig."""

    def __init__(self, rig: Rig) -> None:
        self._folder = rig.folder
        self._tally = rig.folder / "pieces.txt"
        self._tally.touch()
        token = rig.folder / "token"
        token.touch(0o600)
        token.write_text(f"sg1_{secrets.token_urlsafe(32)}")
        receiver = rig.enter_context(
            running("edge_app.bench.receiver", token, self._tally, stdout=subprocess.PIPE)
        )
        if not (receiver.stdout and (port := receiver.stdout.readline())):
            raise SafeGapError("the bench's receiver did not start; allow it a loopback port")
        rig.tables["upload"] = {"url": f"http://127.0.0.1:{int(port)}", "token_file": token.name}

    def add_backlog(self, lasting_s: float) -> None:
        """Links to one file of noise, which the uploader reads and hashes as it would a trip."""
        noise = self._folder / "backlog"
        noise.write_bytes(OPENING + Random(0).randbytes(TRIP_BYTES) + SEAL)
        for n in range(ceil(lasting_s * BYTES_PER_S / TRIP_BYTES)):
            name = trip_name(UnitConfig().id, FIRST_BACKLOG_NUMBER + n)
            (trips_dir(self._folder / "log") / name).hardlink_to(noise)

    def received_bytes(self) -> int:
        return sum(map(int, self._tally.read_text().split()))
