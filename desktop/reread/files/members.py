"""Shows the inside of an archive as a tree of files. They are only ever streamed, so their paths are mere names."""

import errno
import os
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import PurePath
from typing import IO, NamedTuple

from reread.files.nodes import IN_ARCHIVE, Node, Stat
from reread.files.spools import Spool, open_part, read_span


class Member(NamedTuple):
    stat: Stat
    open: Callable[[], IO[bytes]]


def spooled_member(file: Node, spool: Spool) -> Member:
    return Member(Stat(spool.size, file.stat.modified, file.stat.stamp), spool.open)


def member_at(file: Node, offset: int, size: int) -> Member:
    """Makes a member of a stretch of the file's own bytes."""

    def read_at(start: int, length: int) -> bytes:
        with file.open() as stream:
            return read_span(stream, offset + start, length)

    return Member(Stat(size, file.stat.modified, file.stat.stamp), partial(open_part, read_at, size))


class Archive:
    """Holds the members of one file by their paths."""

    def __init__(
        self, file: Node, members: Mapping[str, Member], problem: str | None = None, packed_size: int = 0
    ) -> None:
        """`problem` says why some members are missing. `packed_size` is by default the file's own."""
        self.file, self.problem, self.packed_size = file, problem, packed_size
        self.files = {parts: member for name, member in members.items() if (parts := parts_of(name))}
        self.size = sum(member.stat.size for member in members.values())
        # The names in each folder.
        self.folders: dict[tuple[str, ...], set[str]] = {(): set()}
        for parts in self.files:
            for depth, part in enumerate(parts):
                self.folders.setdefault(parts[:depth], set()).add(part)


def parts_of(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.replace("\\", "/").split("/") if part)


class MemberNode(Node):
    can_grow = False

    def __init__(self, archive: Archive, parts: tuple[str, ...] = ()) -> None:
        self.archive, self._parts = archive, parts
        self.location = archive.file.location + IN_ARCHIVE + "/".join(parts)
        self.name = parts[-1] if parts else PurePath(archive.file.name).stem

    @property
    def packed_size(self) -> int:
        return self.archive.packed_size or self.archive.file.packed_size

    @property
    def parent(self) -> Node:
        return MemberNode(self.archive, self._parts[:-1])

    @property
    def is_folder(self) -> bool:
        return self._parts in self.archive.folders

    @property
    def is_file(self) -> bool:
        return self._parts in self.archive.files

    @property
    def _member(self) -> Member:
        if not self.is_file:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.location)
        return self.archive.files[self._parts]

    def children(self) -> list[Node]:
        return [self._child(name) for name in sorted(self.archive.folders.get(self._parts, ()))]

    def open(self) -> IO[bytes]:
        return self._member.open()

    @cached_property
    def stat(self) -> Stat:
        return self._member.stat

    def _child(self, name: str) -> Node:
        return MemberNode(self.archive, (*self._parts, name))
