"""One small file-tree interface, so that no source has code for zips."""

import errno
import hashlib
import io
import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, ClassVar

from reread.model import limits
from reread.model.errors import RereadError, reason_of

try:
    from lzma import LZMAError
except ImportError:
    # Some builds of Python lack it, and then nothing raises it.
    LZMAError = zlib.error  # type: ignore[misc, assignment]

IN_ARCHIVE = "!/"
_BUFFER_BYTES = 1 << 18


class Unreadable(RereadError):
    """A file or conversation cannot be read. Its text is the reason, for a row in Problems."""


# All that reading a node can raise. NotImplementedError is a zip's unknown compression method.
READ_ERRORS = (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error, LZMAError, Unreadable)


def why_unread(error: Exception) -> str:
    """A reason for Problems. Even a fault of ours costs only the file that provoked it."""
    if isinstance(error, READ_ERRORS):
        return reason_of(error)
    return f"Reread failed on it ({type(error).__name__}: {error})"


@contextmanager
def _reading_zip_headers() -> Iterator[None]:
    """A spoilt name or offset is a ValueError to zipfile."""
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise Unreadable("the zip is damaged") from error


@dataclass(frozen=True, slots=True)
class Stat:
    size: int
    modified: float
    # Changes whenever the content may have.
    stamp: str
    # Changes when another file takes this one's name.
    identity: int = 0


class Node(ABC):
    """A file or folder, which need not exist. Its `stat` is taken once."""

    can_grow: ClassVar[bool]
    location: str
    name: str

    @property
    @abstractmethod
    def parent(self) -> "Node": ...

    @property
    @abstractmethod
    def is_folder(self) -> bool: ...

    @property
    @abstractmethod
    def is_file(self) -> bool: ...

    @cached_property
    def stat(self) -> Stat:
        return self._stat()

    @abstractmethod
    def children(self) -> list["Node"]: ...

    @abstractmethod
    def open(self) -> IO[bytes]: ...

    @abstractmethod
    def _stat(self) -> Stat: ...

    @abstractmethod
    def _child(self, name: str) -> "Node": ...

    def child(self, *names: str) -> "Node":
        """Names often come from a transcript, so one that could leave this folder is refused."""
        node = self
        for name in names:
            if name in ("", ".", "..") or any(char in name for char in "/\\\0"):
                raise Unreadable(f"{name!r} is not a plain file name")
            node = node._child(name)
        return node

    def read(self) -> bytes:
        with self.open() as stream:
            data = stream.read(min(self.stat.size, limits.RECORD_BYTES) + 1)
            data += stream.read(limits.RECORD_BYTES + 1 - len(data))
        if len(data) > limits.RECORD_BYTES:
            raise Unreadable(limits.RECORD_TOO_LARGE)
        return data

    def sha256(self) -> str:
        digest = hashlib.sha256()
        with self.open() as stream:
            while chunk := stream.read(_BUFFER_BYTES):
                digest.update(chunk)
        return digest.hexdigest()


class DiskNode(Node):
    can_grow = True

    def __init__(self, location: str) -> None:
        self.location = location
        self.name = os.path.basename(location)  # noqa: PTH119 (pathlib is too slow for a scan)

    @property
    def parent(self) -> Node:
        return DiskNode(str(Path(self.location).parent))

    @cached_property
    def _status(self) -> os.stat_result:
        return os.stat(self.location)  # noqa: PTH116

    def _mode(self) -> int:
        try:
            return self._status.st_mode
        except OSError:
            return 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self._mode())

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self._mode())

    def children(self) -> list[Node]:
        return [self._child(name) for name in sorted(os.listdir(self.location))]  # noqa: PTH208

    def open(self) -> IO[bytes]:
        # Opening a named pipe would wait for a writer for ever.
        if not stat.S_ISREG(self._status.st_mode):
            raise Unreadable("it is not a regular file")
        return Path(self.location).open("rb", _BUFFER_BYTES)

    def _stat(self) -> Stat:
        status = self._status
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        return Stat(status.st_size, status.st_mtime, stamp, status.st_ino & (1 << 63) - 1)

    def _child(self, name: str) -> Node:
        return DiskNode(os.path.join(self.location, name))  # noqa: PTH118


class _Archive:
    """An open zip. Members are only ever streamed, so their paths are mere names."""

    def __init__(self, path: str) -> None:
        self.path = path
        with _reading_zip_headers():
            self.zip = zipfile.ZipFile(path)
        members = [member for member in self.zip.infolist() if not member.is_dir()]
        unpacked = sum(member.file_size for member in members)
        self.expands_too_far = limits.expands_too_far(Path(path).stat().st_size, unpacked)
        self.files = {parts_of(member.filename): member for member in members}
        self.folders = folders_of(self.files)


def parts_of(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.replace("\\", "/").split("/") if part)


def folders_of(files: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], set[str]]:
    """The names in each folder that holds some of these."""
    folders: dict[tuple[str, ...], set[str]] = {(): set()}
    for parts in files:
        for depth, part in enumerate(parts):
            folders.setdefault(parts[:depth], set()).add(part)
    return folders


@lru_cache(maxsize=8)
def _archive(path: str, _stamp: str) -> _Archive:
    return _Archive(path)


class ZipNode(Node):
    can_grow = False

    def __init__(self, archive: _Archive, parts: tuple[str, ...]) -> None:
        self._archive, self._parts = archive, parts
        self.location = archive.path + IN_ARCHIVE + "/".join(parts)
        self.name = parts[-1] if parts else Path(archive.path).stem

    @property
    def parent(self) -> Node:
        return ZipNode(self._archive, self._parts[:-1])

    @property
    def is_folder(self) -> bool:
        return self._parts in self._archive.folders

    @property
    def is_file(self) -> bool:
        return self._parts in self._archive.files

    @property
    def _member(self) -> zipfile.ZipInfo:
        if not self.is_file:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.location)
        return self._archive.files[self._parts]

    def children(self) -> list[Node]:
        return [self._child(name) for name in sorted(self._archive.folders.get(self._parts, ()))]

    def open(self) -> IO[bytes]:
        member = self._member
        if member.flag_bits & 1:
            raise Unreadable("it is encrypted; unpack the zip with its password first")
        # Many members that each stay under the size limit are as much of a bomb as one that passes it.
        size = limits.EXPANSION_BYTES + 1 if self._archive.expands_too_far else member.file_size
        if member.file_size > member.compress_size * limits.EXPANSION_RATIO:
            if size > limits.EXPANSION_BYTES:
                raise Unreadable(limits.EXPANDS_TOO_FAR)
            # With other methods, zipfile unpacks all that it has read in one piece.
            if member.compress_type != zipfile.ZIP_DEFLATED and size > limits.RECORD_BYTES:
                raise Unreadable(limits.PACKED_TOO_TIGHTLY)
        with _reading_zip_headers():
            return io.BufferedReader(self._archive.zip.open(member), _BUFFER_BYTES)  # type: ignore[type-var]

    def _stat(self) -> Stat:
        member = self._member
        year, month = member.date_time[:2]
        modified = datetime(year, min(max(month, 1), 12), 1, tzinfo=UTC).timestamp()
        return Stat(member.file_size, modified, f"{member.file_size}:{member.CRC}")

    def _child(self, name: str) -> Node:
        return ZipNode(self._archive, (*self._parts, name))


def open_zip(file: Node) -> Node:
    return ZipNode(_archive(file.location, file.stat.stamp), ())


def node_at(location: str) -> Node:
    """The node whose `location` this is."""
    split = location.find(IN_ARCHIVE)
    while split >= 0:
        file = DiskNode(location[:split])
        if file.is_file:
            parts = tuple(part for part in location[split + len(IN_ARCHIVE) :].split("/") if part)
            # Late, since that module builds on this one.
            from reread.sources import kept

            if file.name.endswith(kept.MANIFEST):
                return kept.KeptNode(kept.tree_at(file.location, file.stat.stamp), parts)
            return ZipNode(_archive(file.location, file.stat.stamp), parts)
        split = location.find(IN_ARCHIVE, split + 1)
    return DiskNode(location)


@contextmanager
def copied_to_disk(*files: Node) -> Iterator[Path]:
    """A private folder with copies of the files, named 0, 1 and so on, for libraries that need a path."""
    with tempfile.TemporaryDirectory(prefix="reread-") as folder:
        for number, file in enumerate(files):
            with file.open() as stream, Path(folder, str(number)).open("wb") as target:
                shutil.copyfileobj(stream, target)
        yield Path(folder)
