"""Zstandard data as a stream, within the expansion limit."""

import io
from typing import IO, TYPE_CHECKING

import zstandard

from reread.files.nodes import Unreadable
from reread.model import limits

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_CHUNK_BYTES = 1 << 18


class _Unpacker(io.RawIOBase):
    """Reads every frame, and words zstandard's failures as a reader's. It leaves `packed` open."""

    def __init__(self, packed: IO[bytes]) -> None:
        decompressor = zstandard.ZstdDecompressor()
        self._frames = decompressor.stream_reader(packed, read_across_frames=True, closefd=False)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            return self._frames.readinto1(buffer)
        except zstandard.ZstdError as error:
            raise Unreadable("its compressed data is damaged") from error


def open_zstd(packed: IO[bytes], packed_size: int) -> IO[bytes]:
    """`packed` must stand at its start. The result cannot seek."""
    # Frames need not state their size. Measuring first refuses a bomb before anything parses it.
    unpacker, chunk, size = _Unpacker(packed), bytearray(_CHUNK_BYTES), 0
    try:
        while not limits.expands_too_far(packed_size, size) and (count := unpacker.readinto(chunk)):
            size += count
    except Unreadable:
        # What lies before the damage is still read, and the reader then meets the same failure.
        pass
    if limits.expands_too_far(packed_size, size):
        raise Unreadable(limits.EXPANDS_TOO_FAR)
    packed.seek(0)
    return io.BufferedReader(_Unpacker(packed), _CHUNK_BYTES)


def unpack_start(packed: IO[bytes], length: int) -> bytes:
    """At most `length` bytes, whatever the whole expands to."""
    unpacker, data = _Unpacker(packed), bytearray()
    while len(data) < length and (chunk := unpacker.read(min(_CHUNK_BYTES, length - len(data)))):
        data += chunk
    return bytes(data)
