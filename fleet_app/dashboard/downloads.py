"""Files to save. Each is whole before its first byte is sent, so a fault never cuts one short."""

import re
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import IO

from fastapi.responses import StreamingResponse

from edge_app.upload.protocol import sha256_of

BLOCK_BYTES = 1 << 20
MEDIA_TYPES = {
    "csv": "text/csv",
    "html": "text/html",
    "parquet": "application/vnd.apache.parquet",
    "zip": "application/zip",
}


def safe_stem(name: str) -> str:
    """Fit for a header and any file system. Two names never give the same one."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:100]
    return stem if stem == name else f"{stem or 'trip'}-{sha256_of(name.encode())[:8]}"


def download(stem: str, suffix: str, write: Callable[[IO[bytes]], object]) -> StreamingResponse:
    file = TemporaryFile()  # noqa: SIM115  It has no name, and goes when the response does.
    write(file)
    headers = {
        "Content-Disposition": f'attachment; filename="{safe_stem(stem)}.{suffix}"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_blocks(file), headers=headers, media_type=MEDIA_TYPES[suffix])


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(BLOCK_BYTES):
            yield block
