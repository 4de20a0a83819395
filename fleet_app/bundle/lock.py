"""Picks from uv.lock the wheels that the plain install needs on one target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import msgspec
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

from edge_app.errors import SafeGapError
from fleet_app.bundle.targets import Target

LOCK_VERSION = 1
PROJECT = "safegap"


@dataclass(frozen=True, order=True)
class Wheel:
    name: str
    version: str
    file_name: str
    sha256: str


class _Edge(msgspec.Struct):
    name: str
    version: str | None = None  # Given only if the lock holds several.
    marker: str | None = None
    extra: list[str] = []


class _Download(msgspec.Struct):
    url: str
    hash: str


class _Package(msgspec.Struct, rename="kebab"):
    name: str
    version: str
    dependencies: list[_Edge] = []
    optional_dependencies: dict[str, list[_Edge]] = {}
    wheels: list[_Download] = []


class Lock(msgspec.Struct):
    version: int
    package: list[_Package]

    def plain_install(self, target: Target) -> list[Wheel]:
        """All but SafeGap's own wheel."""
        environment = target.environment()
        waiting = list(self._find(_Edge(PROJECT)).dependencies)
        followed: list[_Edge] = []
        wheels = set()
        while waiting:
            edge = waiting.pop()
            if edge in followed or (edge.marker and not Marker(edge.marker).evaluate(environment)):
                continue
            followed.append(edge)
            package = self._find(edge)
            wheels.add(_best_wheel(package, target))
            waiting += package.dependencies
            for extra in edge.extra:
                waiting += package.optional_dependencies.get(extra, [])
        return sorted(wheels)

    def wheel_of(self, name: str, target: Target) -> Wheel:
        return _best_wheel(self._find(_Edge(name)), target)

    def _find(self, edge: _Edge) -> _Package:
        for package in self.package:
            if package.name == edge.name and edge.version in (None, package.version):
                return package
        raise SafeGapError(f"uv.lock has no {edge.name}; run `uv lock` in the SafeGap checkout")


def read_lock(path: Path) -> Lock:
    try:
        lock = msgspec.toml.decode(path.read_bytes(), type=Lock)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise SafeGapError(f"{path} is damaged ({error}); restore it from git") from None
    if lock.version != LOCK_VERSION:
        raise SafeGapError(
            f"{path} has version {lock.version}, not {LOCK_VERSION}; restore it from git"
        )
    return lock


def requirements_text(wheels_by_python: Mapping[str, Iterable[Wheel]]) -> str:
    """For pip's --require-hashes. A line has a marker only if one Python does without it."""
    hashes: dict[tuple[str, str], set[str]] = {}
    pythons: dict[tuple[str, str], list[str]] = {}
    for python, wheels in wheels_by_python.items():
        for wheel in wheels:
            hashes.setdefault((wheel.name, wheel.version), set()).add(wheel.sha256)
            pythons.setdefault((wheel.name, wheel.version), []).append(python)
    lines = []
    for pin in sorted(hashes):
        line = "==".join(pin)
        if len(pythons[pin]) < len(wheels_by_python):
            line += " ; " + " or ".join(f'python_version == "{each}"' for each in pythons[pin])
        lines.append(line + "".join(f" --hash=sha256:{each}" for each in sorted(hashes[pin])))
    return "".join(f"{line}\n" for line in lines)


def _best_wheel(package: _Package, target: Target) -> Wheel:
    by_tag = {}
    for download in package.wheels:
        file_name = unquote(download.url.rpartition("/")[2])
        sha256 = download.hash.removeprefix("sha256:")
        for tag in parse_wheel_filename(file_name)[3]:
            by_tag[tag] = Wheel(package.name, package.version, file_name, sha256)
    for tag in target.tags():
        if tag in by_tag:
            return by_tag[tag]
    raise SafeGapError(
        f"{package.name} {package.version} has no wheel for {target}; lock a version that has one"
    )
