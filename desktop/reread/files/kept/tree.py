"""The file tree that sources read a kept copy through. It has each file at its original path."""

import errno
import io
import os
from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import IO, TYPE_CHECKING

from reread.files.kept.folder import open_copy
from reread.files.kept.format import Frame, KeptFile, StoredCopy
from reread.files.nodes import IN_ARCHIVE, Node, Stat, folders_of, parts_of

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class _Frames(io.RawIOBase):
    def __init__(self, copy: StoredCopy, frames: list[Frame]) -> None:
        self._copy, self._frames, self._position = copy, frames, 0
        self._starts = [0, *accumulate(frame.size for frame in frames)]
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
            self._held = index, self._copy.unpacked(self._frames[index])
        view, start = memoryview(buffer), self._position - self._starts[index]
        data = self._held[1][start : start + len(view)]
        view[: len(data)] = data
        self._position += len(data)
        return len(data)


class Tree:
    def __init__(self, copy: StoredCopy) -> None:
        self.copy, self.location = copy, str(copy.path)
        self.files = {parts_of(file.path): file for file in copy.manifest.files}

    @cached_property
    def folders(self) -> dict[tuple[str, ...], set[str]]:
        return folders_of(self.files)


@lru_cache(maxsize=8)
def tree_at(location: str, _stamp: str) -> Tree:
    return Tree(open_copy(Path(location)))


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
        return io.BufferedReader(_Frames(self._tree.copy, self._file.frames), 1 << 18)

    def _stat(self) -> Stat:
        return Stat(self._file.size, 0, self._file.stamp)

    def _child(self, name: str) -> Node:
        return KeptNode(self._tree, (*self._parts, name))
