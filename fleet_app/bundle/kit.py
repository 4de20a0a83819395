"""Puts a finished bundle on the kit, whole or not at all. A FAT stick has no modes or links."""

import shutil
from contextlib import suppress
from pathlib import Path

from edge_app.errors import SafeGapError
from edge_app.unit.durable import replace_file, sync_path

BUNDLE, INSTALLER, MANIFEST = "bundle", "install", "manifest.json"
DRAFT, RETIRED = ".bundle-new", ".bundle-old"


def prepare_kit(kit: Path) -> None:
    """Refuse to replace what is someone else's, and clear up after a run that was killed."""
    bundle, installer = kit / BUNDLE, kit / INSTALLER
    if bundle.exists() and not ((bundle / MANIFEST).is_file() and (bundle / "wheels").is_dir()):
        raise SafeGapError(f"{bundle} is not a SafeGap bundle; move it, or name another --out")
    if installer.exists() and not (
        installer.is_file() and b"safegap" in installer.read_bytes().lower()
    ):
        raise SafeGapError(f"{installer} is not SafeGap's; move it, or name another --out")
    kit.mkdir(parents=True, exist_ok=True)
    _settle(kit)


def replace_bundle(kit: Path, finished: Path, installer: bytes) -> None:
    bundle, draft = kit / BUNDLE, kit / DRAFT
    try:
        _copy_durably(finished, draft)
        if bundle.exists():
            bundle.rename(kit / RETIRED)
        draft.rename(bundle)
        try:
            replace_file(kit / INSTALLER, installer)
        except OSError:
            bundle.rename(draft)
            raise
    except OSError as error:
        raise SafeGapError(
            f"cannot write to {kit}: {error.strerror}; make room, or use another stick"
        ) from None
    finally:
        with suppress(OSError):  # The stick may be gone; the next run settles it.
            _settle(kit)


def _copy_durably(source: Path, copy: Path) -> None:
    # Not copytree, which sets modes, and so fails on FAT.
    copy.mkdir()
    for path in source.iterdir():
        if path.is_dir():
            _copy_durably(path, copy / path.name)
        else:
            sync_path(shutil.copyfile(path, copy / path.name))
    sync_path(copy)


def _settle(kit: Path) -> None:
    if (kit / RETIRED).exists() and not (kit / BUNDLE).exists():
        (kit / RETIRED).rename(kit / BUNDLE)
    for leftover in (kit / DRAFT, kit / RETIRED):
        if leftover.exists():
            shutil.rmtree(leftover)
    (kit / f"{INSTALLER}.new").unlink(missing_ok=True)
    sync_path(kit)
