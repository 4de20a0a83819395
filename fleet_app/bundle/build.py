"""Makes the bundle in a scratch folder on the desk, and only then touches the kit."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from packaging.utils import parse_wheel_filename

from fleet_app.bundle.completeness import check_complete
from fleet_app.bundle.debs import copy_debs
from fleet_app.bundle.download import download_wheels
from fleet_app.bundle.kit import MANIFEST, prepare_kit, replace_bundle
from fleet_app.bundle.lock import Wheel, read_lock, requirements_text
from fleet_app.bundle.own_wheel import build_wheel, copy_source
from fleet_app.bundle.targets import targets_for

FORMAT_VERSION = 1
BOOTSTRAP = "edge_app/field/install/bootstrap.sh"
NAME_DIGITS = 12


class Report(msgspec.Struct):
    name: str
    kit: str
    serves: list[str]
    wheels: int
    debs: int
    size_bytes: int

    def as_text(self) -> str:
        debs = f" and {self.debs} .deb file{'s' * (self.debs > 1)}" if self.debs else ""
        return (
            f"Release {self.name} is in {self.kit}: "
            f"{self.wheels} wheels{debs}, {self.size_bytes / 1e6:.0f} MB.\n"
            f"It serves {' and '.join(self.serves)}.\n"
            "In each car, with the kit on a stick at /mnt: sudo sh /mnt/kit/install UNIT"
        )


def build_bundle(
    kit: Path, machine: str, debs: Sequence[Path], say: Callable[[str], None]
) -> Report:
    targets = targets_for(machine)
    with TemporaryDirectory(prefix="safegap-bundle-") as scratch:
        source, bundle = Path(scratch, "source"), Path(scratch, "bundle")
        wheels = bundle / "wheels"
        wheels.mkdir(parents=True)
        copy_debs(debs, machine, bundle / "debs")
        prepare_kit(kit)

        say("Building SafeGap's wheel")
        copy_source(source)
        installer = (source / BOOTSTRAP).read_bytes()
        lock = read_lock(source / "uv.lock")
        needed = {target: lock.plain_install(target) for target in targets}
        own = _describe(build_wheel(source, wheels))
        for target in targets:
            # Those that both Pythons use are asked for twice, so that pip checks them for each.
            wanted = sorted({*needed[target], lock.wheel_of("pip", target)})
            say(f"Fetching {len(wanted)} wheels for {target}")
            download_wheels(wanted, target, wheels)
            check_complete([*needed[target], own], target, wheels)
        pins = requirements_text({target.python: [*needed[target], own] for target in targets})
        (bundle / "requirements.txt").write_bytes(pins.encode())
        report = Report(
            name=_write_manifest(bundle, own.version),
            kit=str(kit),
            serves=[str(target) for target in targets],
            wheels=len(list(wheels.iterdir())),
            debs=len(list(bundle.glob("debs/*"))),
            size_bytes=sum(path.stat().st_size for path in _files(bundle)),
        )
        say(f"Writing {report.size_bytes / 1e6:.0f} MB to {kit}")
        replace_bundle(kit, bundle, installer)
    return report


def _describe(wheel: Path) -> Wheel:
    name, version, _, _ = parse_wheel_filename(wheel.name)
    return Wheel(name, str(version), wheel.name, _sha256(wheel))


def _write_manifest(bundle: Path, version: str) -> str:
    files = {path.relative_to(bundle).as_posix(): _sha256(path) for path in _files(bundle)}
    name = f"{version}-{hashlib.sha256(msgspec.json.encode(files)).hexdigest()[:NAME_DIGITS]}"
    manifest = {"format_version": FORMAT_VERSION, "name": name, "files": files}
    (bundle / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return name


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
