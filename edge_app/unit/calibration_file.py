"""The unit's learnt calibration, kept in LOG_DIR/calibration.json across boots."""

import os
from pathlib import Path
from typing import Literal

import msgspec

from edge_app.core.calibration import Calibration
from edge_app.errors import SafeGapError

FILE_NAME = "calibration.json"


class CalibrationFile(msgspec.Struct):
    format_version: Literal[1]
    calibration: Calibration


def load_calibration(log_dir: Path) -> Calibration:
    path = log_dir / FILE_NAME
    try:
        return msgspec.json.decode(path.read_bytes(), type=CalibrationFile).calibration
    except (FileNotFoundError, NotADirectoryError):
        return Calibration()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise SafeGapError(
            f"{path} cannot be read ({error}); the unit will learn it again"
        ) from None


def save_calibration(log_dir: Path, calibration: Calibration) -> None:
    """A power cut leaves the old file or the new one, never a part."""
    draft = log_dir / f"{FILE_NAME}.new"
    with draft.open("wb") as file:
        file.write(msgspec.json.encode(CalibrationFile(1, calibration)))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(log_dir / FILE_NAME)
