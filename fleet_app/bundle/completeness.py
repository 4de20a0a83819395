"""Checks, against the wheels' own metadata, that pip will find all it needs on the unit.

The lock can be older than pyproject.toml, and pip's own check would use the desk's markers.
"""

from collections.abc import Sequence
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from edge_app.errors import SafeGapError
from fleet_app.bundle.lock import PROJECT, Wheel
from fleet_app.bundle.targets import Target


def check_complete(wheels: Sequence[Wheel], target: Target, folder: Path) -> None:
    by_name = {wheel.name: wheel for wheel in wheels}
    waiting, checked = [(PROJECT, "")], set()
    while waiting:
        name, extra = asked = waiting.pop()
        if asked in checked:
            continue
        checked.add(asked)
        (distribution,) = Distribution.discover(path=[str(folder / by_name[name].file_name)])
        for need in map(Requirement, distribution.requires or ()):
            if need.marker and not need.marker.evaluate(target.environment() | {"extra": extra}):
                continue
            found = by_name.get(canonicalize_name(need.name))
            if not found or not need.specifier.contains(found.version, prereleases=True):
                raise SafeGapError(
                    f"{name} needs {need.name}{need.specifier} on {target}, which uv.lock lacks; "
                    "run `uv lock` in the SafeGap checkout"
                )
            waiting += [(found.name, each) for each in ("", *need.extras)]
