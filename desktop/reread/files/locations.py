"""Turns a location, such as `logs.zip!/a/b.jsonl`, back into the file or folder that it names."""

from functools import lru_cache
from pathlib import Path

from reread.files.archives import open_archive
from reread.files.kept.folder import files_in, is_copy, open_copy
from reread.files.members import MemberNode
from reread.files.nodes import IN_ARCHIVE, DiskNode, Node
from reread.files.resaved import spans_named


def node_at(location: str) -> Node:
    """Returns the file or folder whose `location` this is."""
    node: Node = DiskNode(location)
    split = location.find(IN_ARCHIVE)
    while split >= 0 and not (file := DiskNode(location[:split])).is_file:
        split = location.find(IN_ARCHIVE, split + 1)
    if split < 0:
        return node
    names = [name for name in location[split + len(IN_ARCHIVE) :].split("/") if name]
    if is_copy(file.name):
        node = _kept_copy(file.location, file.stat.stamp)
    else:
        node = open_archive(file, spans_named(names[:1]))
    for depth, name in enumerate(names, 1):
        if name.endswith("!") and (inner := node._child(name[:-1])).is_file:
            node = open_archive(inner, spans_named(names[depth : depth + 1]))
        else:
            node = node._child(name)
    return node


@lru_cache(maxsize=8)
def _kept_copy(location: str, _stamp: str) -> Node:
    return MemberNode(files_in(open_copy(Path(location))))
