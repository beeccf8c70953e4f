"""The branch rule for logs that keep a tip: the active branch runs from the last tip back to the start."""

import re
from array import array
from collections import Counter

from reread.model.tree import Branches, NodeRole, Tree


def branches_by_leaf(tree: Tree) -> Branches:
    """Each segment has a tip of its own, so no later file can hide an earlier one."""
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
    """Each row's parent, and each segment's last tip. A parent is always an earlier row, so no cycle is left."""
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
