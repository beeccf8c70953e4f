"""Holds unpacked data in a nameless temporary file, so that readers can seek in it."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TYPE_CHECKING

from reread.files.nodes import Unreadable
from reread.model import limits

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK_BYTES = 1 << 18
_IN_MEMORY_BYTES = 1 << 20
_WRITTEN_UNMEASURED_BYTES = 64 << 20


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
