"""Unpacks data within the expansion limit: zstd as a stream, and anything into a temporary file that can seek."""

import bz2
import gzip
import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import zstandard

from reread.files.nodes import Node, Unreadable
from reread.model import limits

_CHUNK_BYTES = 1 << 18
_IN_MEMORY_BYTES = 1 << 20
_WRITTEN_UNMEASURED_BYTES = 64 << 20

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def chunks_of(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    with stream:
        # `read1` gives what a decompressor has, so that nothing before a cut is lost.
        while chunk := getattr(stream, "read1", stream.read)(_CHUNK_BYTES):
            yield chunk


def unpacked_chunks(packed: IO[bytes], kind: str, packed_size: int) -> Iterator[bytes]:
    """Unpacks a stream whose compression is `zstd`, `gzip`, `bzip2`, or else xz or LZMA."""
    if kind == "zstd":
        return chunks_of(open_zstd(packed, packed_size))
    if kind in ("gzip", "bzip2"):
        return chunks_of(gzip.GzipFile(fileobj=packed) if kind == "gzip" else bz2.BZ2File(packed))
    # Some builds of Python lack it.
    import lzma

    return chunks_of(lzma.LZMAFile(packed, format=lzma.FORMAT_ALONE if kind == "LZMA" else lzma.FORMAT_AUTO))


class Spool:
    """Holds produced data in a temporary file, which any number of streams can read and seek in."""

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
    """Opens a stream of `size` bytes, which `read_at(start, length)` supplies."""
    return io.BufferedReader(_PositionedStream(read_at, size), _CHUNK_BYTES)


class _PositionedStream(io.RawIOBase):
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

    def readinto(self, buffer: Any) -> int:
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

    def readinto(self, buffer: Any) -> int:
        try:
            return self._frames.readinto1(buffer)
        except zstandard.ZstdError as error:
            raise Unreadable("its compressed data is damaged") from error


def open_zstd(packed: IO[bytes], packed_size: int) -> IO[bytes]:
    """Opens a zstd stream that stands at its start. The result cannot seek."""
    # Frames need not state their size. Measuring first refuses a bomb before anything parses it.
    unpacker, chunk, size = _Unpacker(packed), bytearray(_CHUNK_BYTES), 0
    # What lies before any damage is still read, and the reader then meets the same failure.
    with suppress(Unreadable):
        while not limits.expands_too_far(packed_size, size) and (count := unpacker.readinto(chunk)):
            size += count
    if limits.expands_too_far(packed_size, size):
        raise Unreadable(limits.EXPANDS_TOO_FAR)
    packed.seek(0)
    return io.BufferedReader(_Unpacker(packed), _CHUNK_BYTES)


def start_of(stream: IO[bytes], length: int) -> bytes:
    """Reads at most `length` bytes from a stream's start, and unpacks them if they are zstd."""
    source, data = _Unpacker(stream) if is_zstd(stream) else stream, bytearray()
    while len(data) < length and (chunk := source.read(min(_CHUNK_BYTES, length - len(data)))):
        data += chunk
    return bytes(data)


def is_zstd(stream: IO[bytes]) -> bool:
    """Looks at the first bytes of a stream that stands at its start, and leaves it there."""
    magic = stream.read(len(ZSTD_MAGIC))
    stream.seek(0)
    return magic == ZSTD_MAGIC


@contextmanager
def open_unpacked(file: Node) -> Iterator[IO[bytes]]:
    """Opens a file, and unpacks it if it is zstd. Only a plain file can seek."""
    with file.open() as stream:
        yield open_zstd(stream, file.stat.size) if is_zstd(stream) else stream


def read_span(stream: IO[bytes], start: int, length: int) -> bytes:
    """Reads a byte range from a stream that stands at its start, and that may be unable to seek."""
    if stream.seekable():
        stream.seek(start)
    else:
        for done in range(0, start, _CHUNK_BYTES):
            stream.read(min(_CHUNK_BYTES, start - done))
    return stream.read(length)
