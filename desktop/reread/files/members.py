"""The file tree inside an archive. Members are only ever streamed, so their paths are mere names."""

import errno
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import IO

from reread.files.nodes import IN_ARCHIVE, Node, Stat, folders_of, parts_of
from reread.files.spools import Spool, open_part, read_span


@dataclass(frozen=True, slots=True)
class Member:
    stat: Stat
    open: Callable[[], IO[bytes]]


def spooled_member(file: Node, spool: Spool) -> Member:
    return Member(Stat(spool.size, file.stat.modified, file.stat.stamp), spool.open)


def member_at(file: Node, start: int, size: int) -> Member:
    """A stretch of the file's own bytes."""
    return Member(
        Stat(size, file.stat.modified, file.stat.stamp), partial(open_part, partial(_read, file, start), size)
    )


def _read(file: Node, offset: int, start: int, length: int) -> bytes:
    with file.open() as stream:
        return read_span(stream, offset + start, length)


class Archive:
    def __init__(self, file: Node, members: Mapping[str, Member], problem: str | None = None) -> None:
        """`problem` says why some members are missing."""
        self.file, self.problem = file, problem
        self.files = {parts: member for name, member in members.items() if (parts := parts_of(name))}
        self.folders = folders_of(self.files)
        self.size = sum(member.stat.size for member in members.values())


class MemberNode(Node):
    can_grow = False

    def __init__(self, archive: Archive, parts: tuple[str, ...] = ()) -> None:
        self.archive, self._parts = archive, parts
        self.location = archive.file.location + IN_ARCHIVE + "/".join(parts)
        self.name = parts[-1] if parts else PurePath(archive.file.name).stem

    @property
    def packed_size(self) -> int:
        return self.archive.file.packed_size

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

    def _stat(self) -> Stat:
        return self._member.stat

    def _child(self, name: str) -> Node:
        return MemberNode(self.archive, (*self._parts, name))
