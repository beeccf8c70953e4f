"""Unpacks data within the expansion limit: zstd as a stream, and anything into a temporary file that can seek."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING

import zstandard

from reread.files.nodes import Unreadable
from reread.model import limits

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK_BYTES = 1 << 18
_IN_MEMORY_BYTES = 1 << 20
_WRITTEN_UNMEASURED_BYTES = 64 << 20

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def chunks_of(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    with stream:
        # `read1` gives what a decompressor has, so that nothing before a cut is lost.
        while chunk := getattr(stream, "read1", stream.read)(_CHUNK_BYTES):
            yield chunk


class Spool:
    def __init__(self, produce: Callable[[], Iterable[bytes]], packed_size: int) -> None:
        """Data that expands suspiciously is produced twice: first only to measure it against the limit."""
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0
        unmeasured = max(_WRITTEN_UNMEASURED_BYTES, packed_size * 50)
        for chunk in produce():
            self.size += len(chunk)
            if limits.expands_too_far(packed_size, self.size):
                raise Unreadable(limits.EXPANDS_TOO_FAR)
            if self.size <= unmeasured:
                self._file.write(chunk)
        if self.size > unmeasured:
            self._file.seek(0)
            for chunk in produce():
                self._file.write(chunk)

    def open(self) -> IO[bytes]:
        return open_part(self._read_at, self.size)

    def _read_at(self, start: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)


def open_part(read_at: Callable[[int, int], bytes], size: int) -> IO[bytes]:
    """A stream of `size` bytes, which `read_at(start, length)` supplies."""
    return io.BufferedReader(_Part(read_at, size), _CHUNK_BYTES)


class _Part(io.RawIOBase):
    def __init__(self, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._read_at, self._size, self._position = read_at, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if (position := offset + (0, self._position, self._size)[whence]) < 0:
            raise OSError("A position before the start was asked for")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._read_at(self._position, max(0, min(len(view), self._size - self._position)))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)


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


def read_span(stream: IO[bytes], start: int, length: int) -> bytes:
    """Reads a byte range from a stream that stands at its start, and that may be unable to seek."""
    if stream.seekable():
        stream.seek(start)
    else:
        for done in range(0, start, _CHUNK_BYTES):
            stream.read(min(_CHUNK_BYTES, start - done))
    return stream.read(length)
