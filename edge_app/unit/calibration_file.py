"""The unit's learnt calibration, kept in LOG_DIR/calibration.json across boots."""

from pathlib import Path
from typing import Literal

import msgspec

from edge_app.core.calibration import Calibration
from edge_app.errors import SafeGapError
from edge_app.unit.durable import replace_file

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
            f"{path} cannot be read ({error}); the unit will learn its axes again, "
            "but the lidar's offset needs `safegap calibrate`"
        ) from None


def save_calibration(log_dir: Path, calibration: Calibration) -> None:
    replace_file(log_dir / FILE_NAME, msgspec.json.encode(CalibrationFile(1, calibration)))
