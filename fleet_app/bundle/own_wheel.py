"""Builds SafeGap's own wheel, from a clone or from an installed copy, with the same result."""

import shutil
import tomllib
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

PACKAGES_DIR = Path(__file__).resolve().parents[2]
SHIPPED_PYPROJECT = PACKAGES_DIR / "fleet_app" / "shipped-data" / "pyproject.toml"
NOT_SOURCE = shutil.ignore_patterns("__pycache__", "shipped-data", ".*", "*~")


def copy_source(source: Path) -> None:
    """Lay out under `source` what the wheel is built from, as it lies in a clone."""
    is_installed = SHIPPED_PYPROJECT.is_file()
    pyproject = SHIPPED_PYPROJECT if is_installed else PACKAGES_DIR / "pyproject.toml"
    layout = tomllib.loads(pyproject.read_text("utf-8"))["tool"]["hatch"]["build"]["targets"]
    for package in layout["wheel"]["packages"]:
        shutil.copytree(PACKAGES_DIR / package, source / package, ignore=NOT_SOURCE)
    for in_clone, in_wheel in layout["wheel"]["force-include"].items():
        found = PACKAGES_DIR / (in_wheel if is_installed else in_clone)
        if found.is_dir():
            shutil.copytree(found, source / in_clone, ignore=NOT_SOURCE)
        else:
            shutil.copy(found, source / in_clone)


def build_wheel(source: Path, folder: Path) -> Path:
    (wheel,) = WheelBuilder(str(source)).build(directory=str(folder), versions=["standard"])
    return Path(wheel)
