"""The format of a kept copy, and the file tree that sources read it through.

A copy is a folder with a manifest and a pack of zstd frames. The tree has each file at its original path, so a
source finds the layout that it knows. A frame may name a primer, the zstd dictionary that copies share.
Users' copies outlive releases: fields are only ever added.
"""

import errno
import io
import os
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import IO, TYPE_CHECKING

import orjson
import zstandard
from xxhash import xxh3_128_hexdigest

from reread.model.entries import Json
from reread.sources.nodes import IN_ARCHIVE, DiskNode, Node, Stat, Unreadable, folders_of, parts_of

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MANIFEST = "manifest.kept"
VERSION = 1
# The folder beside the copies that holds the primer.
PRIMER = "primer"
# The one file of a copy that holds Reread's JSON.
JSON_FILE = "/conversations.json"

# Its offset and length in the pack, and its length unpacked.
Frame = tuple[int, int, int]


class TooNew(Unreadable):
    """Unlike a damaged copy, it must stay whole for the release that can read it."""


@dataclass(slots=True)
class KeptFile:
    path: str
    frames: list[Frame]
    # Enough of how the file looked to tell growth from a rewrite.
    stamp: str = ""
    identity: int = 0
    digest: int = 0

    @property
    def size(self) -> int:
        return sum(size for _, _, size in self.frames)


@dataclass(slots=True, kw_only=True)
class Manifest:
    version: int = VERSION
    # The source that reads the files.
    reader: str
    folder: str
    is_in_usual_folder: bool
    device: int
    # Of the original, when it was copied.
    fingerprint: str
    pack: str
    files: list[KeptFile]
    # By native id, in an export's spelling: what other files said of each conversation, such as its title.
    conversations: dict[str, Json]
    # In an earlier generation: the conversations that have lost entries since.
    lost: list[str] = field(default_factory=list)

    @staticmethod
    def at(file: Node) -> "Manifest":
        try:
            fields = orjson.loads(file.read())
            if fields["version"] > VERSION:
                raise TooNew("this kept copy is from a newer Reread; upgrade to open it")
            return Manifest(**fields | {"files": [KeptFile(**each) for each in fields["files"]]})
        except (ValueError, TypeError, KeyError) as error:
            raise Unreadable("this kept copy's manifest is damaged") from error


def name_of(*parts: str) -> str:
    """Names a unit's copy, or a forgotten conversation, without telling what it was."""
    return xxh3_128_hexdigest("\n".join(parts).encode())


def generation_of(name: str) -> str:
    """Empty for the latest."""
    return name.partition("-")[2]


def primer_files(folder: Path, number: int) -> list[Path]:
    """It is stored twice, since so many copies need it."""
    return [folder / f"{number}.zst", folder / f"{number}.spare.zst"]


@lru_cache(maxsize=1)
def load_primer(folder: Path, number: int) -> zstandard.ZstdCompressionDict:
    for file in primer_files(folder, number):
        with suppress(OSError, zstandard.ZstdError):
            return zstandard.ZstdCompressionDict(zstandard.decompress(file.read_bytes()))
    raise Unreadable(f"its kept copy needs {folder}, which is missing or damaged")


def packed(pack: Path, frame: Frame) -> bytes:
    with pack.open("rb") as stream:
        stream.seek(frame[0])
        return stream.read(frame[1])


def primer_of(pack: Path, data: bytes) -> zstandard.ZstdCompressionDict | None:
    """The one that this frame of the pack needs, if any."""
    with suppress(zstandard.ZstdError):
        if number := zstandard.get_frame_parameters(data).dict_id:
            return load_primer(pack.parent.with_name(PRIMER), number)
    return None


def unpacked(pack: Path, frame: Frame) -> bytes:
    data = packed(pack, frame)
    try:
        return zstandard.ZstdDecompressor(primer_of(pack, data)).decompress(data)
    except zstandard.ZstdError as error:
        raise Unreadable("its kept copy is damaged") from error


class _Frames(io.RawIOBase):
    def __init__(self, pack: Path, frames: list[Frame]) -> None:
        self._pack, self._frames, self._position = pack, frames, 0
        self._starts = [0, *accumulate(size for _, _, size in frames)]
        self._held = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index >= len(self._frames):
            return 0
        if self._held[0] != index:
            self._held = index, unpacked(self._pack, self._frames[index])
        view, start = memoryview(buffer), self._position - self._starts[index]
        data = self._held[1][start : start + len(view)]
        view[: len(data)] = data
        self._position += len(data)
        return len(data)


class Tree:
    def __init__(self, location: str, manifest: Manifest) -> None:
        """`location` is the manifest's."""
        self.location, self.pack = location, Path(location).with_name(manifest.pack)
        self.files = {parts_of(file.path): file for file in manifest.files}

    @cached_property
    def folders(self) -> dict[tuple[str, ...], set[str]]:
        return folders_of(self.files)


@lru_cache(maxsize=8)
def tree_at(location: str, _stamp: str) -> Tree:
    return Tree(location, Manifest.at(DiskNode(location)))


class KeptNode(Node):
    can_grow = False

    def __init__(self, tree: Tree, parts: tuple[str, ...] = ()) -> None:
        self._tree, self._parts = tree, parts
        self.location = tree.location + IN_ARCHIVE + "/".join(parts)
        self.name = parts[-1] if parts else ""

    @property
    def parent(self) -> Node:
        return KeptNode(self._tree, self._parts[:-1])

    @property
    def is_folder(self) -> bool:
        return self._parts in self._tree.folders

    @property
    def is_file(self) -> bool:
        return self._parts in self._tree.files

    @property
    def _file(self) -> KeptFile:
        if not self.is_file:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.location)
        return self._tree.files[self._parts]

    def children(self) -> list[Node]:
        return [self._child(name) for name in sorted(self._tree.folders.get(self._parts, ()))]

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Frames(self._tree.pack, self._file.frames), 1 << 18)

    def _stat(self) -> Stat:
        return Stat(self._file.size, 0, self._file.stamp)

    def _child(self, name: str) -> Node:
        return KeptNode(self._tree, (*self._parts, name))
