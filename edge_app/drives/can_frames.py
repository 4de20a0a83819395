"""The frames of a candump, ASC or BLF log, read through python-can whatever state it is in."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import can

from edge_app.errors import SafeGapError

MAX_LINE_BYTES = 4096
MAX_LINES_BEFORE_A_FRAME = 1000
CANDUMP_LINE = re.compile(
    r"\(\d+\.?\d*\)\s+\S+\s+(?P<id>[\dA-Fa-f]{3}|[\dA-Fa-f]{8})#(?P<data>\S*)"
)
ASC_LINE = re.compile(r"\d+\.\d+\s")
ASC_DELTAS = re.compile(r"base\s+\w+\s+timestamps\s+relative", re.IGNORECASE)


def read_frames(path: Path, ids: range, notes: list[str]) -> Iterator[can.Message]:
    """Standard data frames with these ids, up to the end of the file or to where it breaks off."""
    name = path.name.lower()
    kind = Path(name.removesuffix(".gz")).suffix
    with gzip.open(path) if name.endswith(".gz") else path.open("rb") as opened:
        file = cast(BinaryIO, opened)
        try:
            for frame in (
                _blf(file, notes) if kind == ".blf" else _text(path, file, kind, ids, notes)
            ):
                is_special = frame.is_extended_id or frame.is_error_frame or frame.is_remote_frame
                if frame.arbitration_id in ids and not is_special:
                    yield frame
        except (EOFError, gzip.BadGzipFile, zlib.error):
            notes.append("the log is cut or damaged; everything before that point was read")


def _blf(file: BinaryIO, notes: list[str]) -> Iterator[can.Message]:
    try:
        yield from can.BLFReader(file)
    except Exception as error:  # Damage surfaces as a struct, zlib or parse error, by its place.
        if isinstance(error, OSError) and error.errno:
            raise
        notes.append("the log is cut or damaged; everything before that point was read")


def _text(
    path: Path, file: BinaryIO, kind: str, ids: range, notes: list[str]
) -> Iterator[can.Message]:
    lines = _Lines(path, file, kind == ".asc", ids)
    text = cast(TextIO, lines)
    reader = can.ASCReader(text) if kind == ".asc" else can.CanutilsLogReader(text)
    while True:
        try:
            yield from reader
            break
        except (ValueError, IndexError):  # python-can gives up at a bad line; go on after it.
            lines.skip_bad_line()
    if lines.unreadable:
        notes.append(f"lines that could not be read were left out: {lines.unreadable:,}")
    if lines.was_cut:
        notes.append("the last line is cut short and was left out")


class _Lines(io.TextIOBase):
    """Gives python-can whole lines of a bounded length, and spares it the car's own traffic."""

    def __init__(self, path: Path, file: BinaryIO, is_asc: bool, ids: range) -> None:
        self._path, self._file, self._is_asc, self._ids = path, file, is_asc, ids
        self._lines_read = 0
        self._has_frames = False
        self._pad = False
        self.unreadable = 0
        self.was_cut = False

    def skip_bad_line(self) -> None:
        self.unreadable += 1
        self._pad = True  # On starting again, the ASC reader takes one line for a header.

    def __next__(self) -> str:  # type: ignore[override]
        if self._pad:
            self._pad = False
            return ""
        while raw := self._file.readline(MAX_LINE_BYTES):
            self._lines_read += 1
            if not self._has_frames and self._lines_read > MAX_LINES_BEFORE_A_FRAME:
                break
            line = raw.decode("latin-1").strip()
            if not raw.endswith(b"\n") and len(raw) < MAX_LINE_BYTES:
                # A cut frame can look like a whole, shorter one.
                self.was_cut = bool(line) and not line.lower().startswith("end")
            elif line and (self._wants_asc(line) if self._is_asc else self._wants_candump(line)):
                return line
        raise StopIteration

    def _wants_asc(self, line: str) -> bool:
        if ASC_LINE.match(line):
            self._has_frames = True
        elif ASC_DELTAS.match(line):  # python-can would take each step for a time.
            raise SafeGapError(
                f"{self._path} has relative timestamps; export it with absolute ones"
            )
        return True

    def _wants_candump(self, line: str) -> bool:
        match = CANDUMP_LINE.match(line)
        # python-can would read an odd digit as a byte. In CAN FD, "#" and a flag digit come first.
        if match is None or (len(match["data"]) % 2 and not match["data"].startswith("R")):
            self.unreadable += not line.startswith("#")
            return False
        self._has_frames = True
        return int(match["id"], 16) in self._ids
