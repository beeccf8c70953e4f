"""Holds the two rules that tell a conversation's active branch from those that were left behind."""

import re
from array import array
from collections import Counter, defaultdict

from reread.model.tree import Branches, NodeRole, Tree, cycles_in

_ANCHORS = frozenset({NodeRole.PROMPT, NodeRole.ANSWER, NodeRole.COMPACTION})
_SPOKEN = frozenset({NodeRole.PROMPT, NodeRole.ANSWER, NodeRole.INJECTED})


def branches_by_leaf(tree: Tree) -> Branches:
    """Follows parents back from the last record. Each segment has its own, so that none can hide an earlier one."""
    jumps = tree.jumps()
    moves_tip = NodeRole.LEAF in tree.roles or NodeRole.SIDE in tree.roles
    if not moves_tip and all(parent < 0 for parent in jumps.values()):
        return Branches()
    parents, tips = _resolve(tree, jumps)
    active = bytearray(len(parents))
    for row in tips:
        while row >= 0:
            active[row] = True
            row = parents[row]
    shown = _rows_that_lead_to_entries(tree, parents)
    abandoned = bytearray(len(parents))
    for row, parent in enumerate(parents):
        # A dead end of bookkeeping or of parallel results is no branch.
        is_left = shown[row] and not active[row] and tree.roles[row] != NodeRole.LEAF
        abandoned[row] = is_left or (parent >= 0 and abandoned[parent])
    children = Counter(parent for row, parent in enumerate(parents) if shown[row])
    heads = {
        row: parent
        for row, parent in enumerate(parents)
        if shown[row] and parent >= 0 and (children[parent] > 1 or abandoned[row] > abandoned[parent])
    }
    return Branches([match.span() for match in re.finditer(b"\x01+", abandoned)], heads)


def _resolve(tree: Tree, jumps: dict[int, int]) -> tuple["array[int]", list[int]]:
    """Returns each row's parent and each segment's last tip. Parents are earlier rows, so no cycle is left."""
    parents = array("i", [-1]) * len(tree.ids)
    targets: dict[int, int] = {}
    tips = []
    tip, floor = -1, 0
    for row, role in enumerate(tree.roles):
        named = jumps.get(row, row - 1)
        named = targets.get(named, named) if named < row else -1
        if role == NodeRole.SEGMENT:
            tips.append(tip)
            tip = floor = row
        elif role == NodeRole.LEAF:
            targets[row] = named
            parents[row] = tip = named if named >= 0 else tip
        else:
            parents[row] = named if named >= floor else tip
            if role != NodeRole.SIDE:
                tip = row
            if role == NodeRole.RESET:
                floor = row
    return parents, [*tips, tip]


def _rows_that_lead_to_entries(tree: Tree, parents: "array[int]") -> bytearray:
    shown = bytearray(len(parents))
    last = len(parents) - 1
    for row in range(last, -1, -1):
        # The tree does not say where the last row's entries end.
        if tree.starts[row + 1] > tree.starts[row] if row < last else tree.roles[row] != NodeRole.LEAF:
            shown[row] = True
        if shown[row] and parents[row] >= 0:
            shown[parents[row]] = True
    return shown


def branches_by_prompt(tree: Tree) -> Branches:
    """Serves logs in which most forks are harmless, so that only two prompts after one record prove a rewind.

    That record is their anchor, and of such rival prompts the one that was carried on last is active.
    """
    jumps = tree.jumps()
    # With no jump into the tree it is a set of straight lines.
    if all(parent < 0 for parent in jumps.values()):
        return Branches()
    parents = array("i", range(-1, len(tree.ids) - 1))
    for row, parent in jumps.items():
        parents[row] = parent
    # Every cycle has a link that points forwards, so only those rows need a walk.
    forward_rows = [row for row, parent in jumps.items() if parent >= row]
    for cycle in cycles_in(forward_rows, parents.__getitem__, {-1}):
        parents[min(cycle)] = -1
    rivals = _rivals_by_anchor(tree, parents)
    if not rivals:
        return Branches()
    heads = {prompt: anchor for anchor, prompts in rivals.items() for prompt in prompts}
    latest = _latest_below(tree, parents)
    losers = [prompt for group in rivals.values() for prompt in sorted(group, key=latest.__getitem__)[:-1]]
    return Branches(_descendants(parents, losers), heads)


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
    """Returns, for each row, the last prompt or reply in its subtree."""
    latest = array("i", [-1]) * len(parents)
    for spoken in range(len(parents) - 1, -1, -1):
        if latest[spoken] < 0 and tree.roles[spoken] in _SPOKEN:
            row = spoken
            while row >= 0 and latest[row] < 0:
                latest[row] = spoken
                row = parents[row]
    return latest


def _descendants(parents: "array[int]", tops: list[int]) -> list[tuple[int, int]]:
    """Returns the ranges of the rows that are among `tops` or below one of them."""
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
