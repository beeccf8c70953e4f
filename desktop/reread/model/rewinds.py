"""The branch rule for logs in which most forks are harmless: only rival prompts prove a rewind."""

import re
from array import array
from collections import defaultdict

from reread.model.tree import Branches, NodeRole, Tree

_ANCHORS = frozenset({NodeRole.PROMPT, NodeRole.ANSWER, NodeRole.COMPACTION})
_SPOKEN = frozenset({NodeRole.PROMPT, NodeRole.ANSWER, NodeRole.INJECTED})


def find_rewinds(tree: Tree) -> Branches:
    """Prompts that share an anchor are rivals, and the one that was carried on last wins."""
    jumps = tree.jumps()
    # With no jump into the tree it is a set of straight lines.
    if all(parent < 0 for parent in jumps.values()):
        return Branches()
    parents = array("i", range(-1, len(tree.ids) - 1))
    for row, parent in jumps.items():
        parents[row] = parent
    _break_cycles(parents, [row for row, parent in jumps.items() if parent >= row])
    rivals = _rivals_by_anchor(tree, parents)
    if not rivals:
        return Branches()
    heads = {prompt: anchor for anchor, prompts in rivals.items() for prompt in prompts}
    latest = _latest_below(tree, parents)
    losers = [prompt for group in rivals.values() for prompt in sorted(group, key=latest.__getitem__)[:-1]]
    return Branches(_descendants(parents, losers), heads)


def _break_cycles(parents: "array[int]", forward_rows: list[int]) -> None:
    """Every cycle has a link that points forwards, so only those rows need a walk."""
    cleared: set[int] = set()
    for row in forward_rows:
        path: dict[int, int] = {}
        while row >= 0 and row not in cleared and row not in path:
            path[row] = len(path)
            row = parents[row]
        if row in path:
            parents[min(list(path)[path[row] :])] = -1
        cleared.update(path)


def _rivals_by_anchor(tree: Tree, parents: "array[int]") -> dict[int, list[int]]:
    prompts: dict[int, list[int]] = defaultdict(list)
    for match in re.finditer(bytes([NodeRole.PROMPT]), tree.roles):
        anchor = parents[match.start()]
        if anchor >= 0:
            while tree.roles[anchor] not in _ANCHORS and parents[anchor] >= 0:
                anchor = parents[anchor]
            prompts[anchor].append(match.start())
    return {anchor: group for anchor, group in prompts.items() if len(group) > 1}


def _latest_below(tree: Tree, parents: "array[int]") -> "array[int]":
    """For each row, the last spoken row in its subtree."""
    latest = array("i", [-1]) * len(parents)
    for spoken in range(len(parents) - 1, -1, -1):
        if latest[spoken] < 0 and tree.roles[spoken] in _SPOKEN:
            row = spoken
            while row >= 0 and latest[row] < 0:
                latest[row] = spoken
                row = parents[row]
    return latest


def _descendants(parents: "array[int]", tops: list[int]) -> list[tuple[int, int]]:
    unknown, inside, outside = 0, 1, 2
    verdicts = bytearray(len(parents))
    for top in tops:
        verdicts[top] = inside
    for row, parent in enumerate(parents):
        if verdicts[row] != unknown:
            continue
        # A parent may come after its child, and then has no verdict yet.
        waiting = [row]
        while parent >= 0 and verdicts[parent] == unknown:
            waiting.append(parent)
            parent = parents[parent]
        for member in waiting:
            verdicts[member] = verdicts[parent] if parent >= 0 else outside
    return [match.span() for match in re.finditer(b"\x01+", verdicts)]
