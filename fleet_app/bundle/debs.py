"""Checks Debian packages at the desk: in a car with no signal, a wrong one ends the visit."""

import io
import lzma
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterable
from email import message_from_bytes
from pathlib import Path

from edge_app.errors import SafeGapError

DEBIAN_ARCHITECTURES = {"aarch64": "arm64", "x86_64": "amd64"}
AR_MAGIC = b"!<arch>\n"
AR_HEADER_BYTES = 60
AR_SIZE_FIELD = slice(48, 58)


def copy_debs(debs: Iterable[Path], machine: str, folder: Path) -> None:
    """Each is named for its package, since a version can hold a colon, which FAT cannot."""
    wanted = DEBIAN_ARCHITECTURES[machine]
    for deb in dict.fromkeys(path.resolve() for path in debs):
        package, architecture = _identify(deb)
        if architecture not in (wanted, "all"):
            raise SafeGapError(f"{deb} is built for {architecture}; get the {wanted} package")
        copy = folder / f"{package}.deb"
        if copy.exists():
            raise SafeGapError(f"--deb names two files of {package}; keep one")
        folder.mkdir(exist_ok=True)
        shutil.copyfile(deb, copy)


def _identify(deb: Path) -> tuple[str, str]:
    try:
        with tarfile.open(fileobj=io.BytesIO(_control_archive(deb))) as archive:
            names = {name.removeprefix("./"): name for name in archive.getnames()}
            control = archive.extractfile(names["control"])
            fields = message_from_bytes(control.read() if control else b"")
        package, architecture = (str(fields.get(name, "")) for name in ("Package", "Architecture"))
        if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", package) or not architecture:
            raise ValueError("no name or architecture")
    except (ValueError, KeyError, EOFError, tarfile.TarError, lzma.LZMAError, zlib.error):
        raise SafeGapError(
            f"{deb} is not a whole Debian package; get it with `apt-get download` on a Pi"
        ) from None
    return package, architecture


def _control_archive(deb: Path) -> bytes:
    members = {}
    with deb.open("rb") as file:
        if file.read(len(AR_MAGIC)) != AR_MAGIC:
            raise ValueError("not an ar archive")
        while header := file.read(AR_HEADER_BYTES):
            size_bytes = int(header[AR_SIZE_FIELD])
            content = file.read(size_bytes)
            if len(content) != size_bytes:
                raise ValueError("cut short")
            members[header[:16].partition(b".")[0]] = content
            file.read(size_bytes % 2)
    if b"data" not in members:
        raise ValueError("cut short")
    return members[b"control"]
