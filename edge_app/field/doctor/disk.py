"""Whether trips can be written to log.dir, and will still be there after the power goes."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from edge_app.config import LogConfig
from edge_app.field.doctor.finding import Finding, failed, passed, warned
from edge_app.unit.retention import LAST_RESORT_BYTES, free_bytes
from edge_app.unit.trip_store import trips_dir

FLEETING = {"tmpfs": "in RAM", "ramfs": "in RAM", "overlay": "on an overlay"}
TEST_BYTES, TEST_WRITES = 16_384, 3
SLOW_SYNC_S = 1.0  # The recorder syncs about this often.
NEW_CARD = "use a high-endurance SD card"


def check_disk(config: LogConfig, root: Path) -> Finding:
    log_dir = Path(config.dir).expanduser()
    try:
        trips_dir(log_dir).mkdir(parents=True, exist_ok=True)
        free_mb = free_bytes(log_dir) // 1_000_000
        if free_mb < max(config.min_free_mb, LAST_RESORT_BYTES // 1_000_000):
            detail = f"only {free_mb:,} MB free, and log.min_free_mb is {config.min_free_mb:,}"
            return failed(
                "disk", detail, "upload the trips, delete other files or fit a larger card"
            )
        sync_s = max(
            _time_a_write(folder) for folder in [log_dir, trips_dir(log_dir)] * TEST_WRITES
        )
    except OSError as error:
        fix = "correct dir under [log], or run `safegap install` again to give it to the service"
        return failed("disk", f"{log_dir} cannot be written: {error.strerror}", fix)
    if place := FLEETING.get(_file_system(log_dir, root)):
        fix = "mount a writable partition there, or turn the overlay off in raspi-config"
        return failed("disk", f"{log_dir} is {place}, so trips would vanish at power-off", fix)
    detail = f"{free_mb:,} MB free, a sync takes up to {sync_s * 1000:.0f} ms"
    return passed("disk", detail) if sync_s < SLOW_SYNC_S else warned("disk", detail, NEW_CARD)


def _time_a_write(folder: Path) -> float:
    with TemporaryFile(dir=folder, buffering=0) as file:
        started_s = time.monotonic()
        file.write(os.urandom(TEST_BYTES))
        os.fsync(file.fileno())
        return time.monotonic() - started_s


def _file_system(folder: Path, root: Path) -> str:
    """The deepest mount above it, and the last of those, as a later mount hides an earlier one."""
    kinds = {}
    with suppress(FileNotFoundError):
        for line in (root / "proc/mounts").read_text(errors="surrogateescape").splitlines():
            _, point, kind, *_ = line.split()
            kinds[Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point))] = kind
    folder = folder.resolve()
    return next((kinds[path] for path in (folder, *folder.parents) if path in kinds), "")
