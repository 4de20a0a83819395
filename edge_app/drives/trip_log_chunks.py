"""MCAP framing for trip logs: all content is in checksummed chunks, each whole or ignored."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import zstandard
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.records import Chunk, DataEnd, Footer, Header, McapRecord
from mcap.writer import MCAP0_MAGIC

MAX_CHUNK_BYTES = 64 * 1024 * 1024
ZSTD_LEVEL = 12
RECORD_HEAD = struct.Struct("<BQ")  # Opcode, length.
# After those: first and last time, unpacked size, CRC, the compression's name, packed size.
CHUNK_HEAD = struct.Struct("<BQQQQI8sQ")
ZSTD_NAME = b"\x04\0\0\0zstd"
MESSAGE_HEAD = struct.Struct("<HIQQ")  # Channel, sequence, log time, publish time.


def serialise(*records: McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in records:
        record.write(builder)
    return bytes(builder.end())  # type: ignore[no-untyped-call]


OPENING = MCAP0_MAGIC + serialise(Header(profile="", library="safegap"))
# No index: with a chunk each second it would outweigh the data. Viewers read the file through.
SEAL = serialise(DataEnd(0), Footer(0, 0, 0)) + MCAP0_MAGIC


class WholeChunk(NamedTuple):
    end_offset: int
    last_ns: int
    last_channel: int  # The highest that it declares, or 0.
    messages: list[bytes]


def pack_chunk(records: list[McapRecord], first_ns: int, last_ns: int) -> bytes:
    content = serialise(*records)
    chunk = Chunk(
        compression="zstd",
        data=zstandard.compress(content, ZSTD_LEVEL),
        message_start_time=first_ns,
        message_end_time=last_ns,
        uncompressed_crc=zlib.crc32(content),
        uncompressed_size=len(content),
    )
    return serialise(chunk)


def whole_chunks(file: BinaryIO) -> Iterator[WholeChunk]:
    """Stops at the first thing that is not one: the seal, a cut or damage."""
    file.seek(0)
    if file.read(len(OPENING)) != OPENING:
        return
    unpack = zstandard.ZstdDecompressor().decompress
    while len(head := file.read(CHUNK_HEAD.size)) == CHUNK_HEAD.size:
        opcode, length, _, _, size, crc, compression, packed_size = CHUNK_HEAD.unpack(head)
        if (
            (opcode, compression) != (Opcode.CHUNK, ZSTD_NAME)
            or length != CHUNK_HEAD.size - RECORD_HEAD.size + packed_size
            or max(size, packed_size) > MAX_CHUNK_BYTES
        ):
            return
        packed = file.read(packed_size)
        try:
            # Checked first, as zstd allocates whatever a damaged frame asks for.
            if len(packed) < packed_size or zstandard.frame_content_size(packed) != size:
                return
            content = unpack(packed)
            if zlib.crc32(content) != crc:
                return
            chunk = _split(content, file.tell())
        except (zstandard.ZstdError, struct.error):
            return
        yield chunk


def _split(content: bytes, end_offset: int) -> WholeChunk:
    messages, last_ns, last_channel, at = [], 0, 0, 0
    while at < len(content):
        opcode, length = RECORD_HEAD.unpack_from(content, at)
        at += RECORD_HEAD.size
        if opcode == Opcode.MESSAGE:
            last_ns = max(last_ns, MESSAGE_HEAD.unpack_from(content, at)[2])
            messages.append(content[at + MESSAGE_HEAD.size : at + length])
        elif opcode == Opcode.CHANNEL:
            last_channel = max(last_channel, int.from_bytes(content[at : at + 2], "little"))
        at += length
    return WholeChunk(end_offset, last_ns, last_channel, messages)
