"""The parent links of a conversation's records, packed so that millions fit in memory."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from xxhash import xxh3_64_intdigest

NO_PARENT = 0
# Nearly every record follows the one before it, and a column of these compresses to nothing.
PREVIOUS = 1


class NodeRole(IntEnum):
    """What a branch rule needs to know of a record."""

    PLUMBING = 0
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
    """One column per fact, one row per record, in file order. Ids and parents are `hash_name` values."""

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
        """The parent row of each row that does not follow the one before it; -1 for none in this tree."""
        named = {row: parent for row, parent in enumerate(self.parents) if parent != PREVIOUS}
        wanted = set(named.values()) - {NO_PARENT}
        rows: dict[int, int] = {}
        if wanted:
            for row, node in enumerate(self.ids):
                if node in wanted:
                    rows.setdefault(node, row)
        return {row: rows.get(parent, -1) for row, parent in named.items()}


@dataclass(frozen=True, slots=True)
class Branches:
    # Rows on branches left behind, as (first, past the last), in order.
    abandoned: list[tuple[int, int]] = field(default_factory=list)
    # Where the conversation splits: the first row of each branch, live or not, and the row it grows from.
    heads: dict[int, int] = field(default_factory=dict)


BranchRule = Callable[[Tree], Branches]
