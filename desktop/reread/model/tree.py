"""Packs the parent links of a conversation's records, so that millions fit in memory."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar

from xxhash import xxh3_64_intdigest

T = TypeVar("T")
NO_PARENT = 0
# Nearly every record follows the one before it, and a column of these compresses to nothing.
PREVIOUS = 1


class NodeRole(IntEnum):
    """Says what part a record plays in deciding which branch is the active one."""

    OTHER = 0
    PROMPT = 1
    # A reply or a tool result.
    ANSWER = 2
    # Sent in the user's name, but not typed.
    INJECTED = 3
    COMPACTION = 4
    # Starts a file or window, whose branches are its own.
    SEGMENT = 5
    # Later records cannot hang from one before it.
    RESET = 6
    # Moves the tip to its parent.
    LEAF = 7
    # Is added without becoming the tip.
    SIDE = 8


def hash_name(name: str) -> int:
    return xxh3_64_intdigest(name.encode())


@dataclass(slots=True)
class Tree:
    """Has a row for each record in file order, and an array for each column. Ids are `hash_name` values."""

    ids: "array[int]" = field(default_factory=lambda: array("Q"))
    parents: "array[int]" = field(default_factory=lambda: array("Q"))
    roles: "array[int]" = field(default_factory=lambda: array("B"))
    # The position of each record's first entry; its entries end where the next record's start.
    starts: "array[int]" = field(default_factory=lambda: array("I"))

    def add(self, node: int, parent: int, role: NodeRole, start: int) -> None:
        self.parents.append(PREVIOUS if self.ids and self.ids[-1] == parent else parent)
        self.ids.append(node)
        self.roles.append(role)
        self.starts.append(start)

    def jumps(self) -> dict[int, int]:
        """Returns the parent row of each row that does not follow the one before it, or -1 for none."""
        named = {row: parent for row, parent in enumerate(self.parents) if parent != PREVIOUS}
        wanted = set(named.values()) - {NO_PARENT}
        rows: dict[int, int] = {}
        if wanted:
            for row, node in enumerate(self.ids):
                if node in wanted:
                    rows.setdefault(node, row)
        return {row: rows.get(parent, -1) for row, parent in named.items()}


def cycles_in(starts: Iterable[T], parent_of: Callable[[T], T], rooted: set[T]) -> Iterator[list[T]]:
    """Yields the members of each cycle of parent links above `starts`, for the caller to break.

    `rooted` holds what stands for no parent, and gains every node that has been walked.
    """
    for node in starts:
        path: dict[T, int] = {}
        while node not in rooted and node not in path:
            path[node] = len(path)
            node = parent_of(node)
        if node in path:
            yield list(path)[path[node] :]
        rooted.update(path)


@dataclass(frozen=True, slots=True)
class Branches:
    """Says where a conversation splits, and which of its rows were left behind."""

    # Rows on branches left behind, as (first, past the last), in order.
    abandoned: list[tuple[int, int]] = field(default_factory=list)
    # Where the conversation splits: the first row of each branch, live or not, and the row it grows from.
    heads: dict[int, int] = field(default_factory=dict)


BranchRule = Callable[[Tree], Branches]
