"""Notices history in an agent's usual folder that no source can read, as after a change of its format."""

import re
from collections.abc import Iterator, Sequence

from reread.files.head import Head
from reread.files.nodes import READ_ERRORS, DiskNode, Node
from reread.model.conversation import Problem
from reread.sources.source import Source

_DATA_FILE = re.compile(r"\.(?:jsonl|ndjson|db|sqlite3?|zst|gz|pb|bin)$")
_ADVICE = "a newer Reread may read it"


def unread_history(
    folder: str, source: Source, passed_over: Sequence[str], *, has_units: bool
) -> Iterator[Problem]:
    """`passed_over` are the files below the folder that no source has recognised."""
    files = [file for file in map(DiskNode, passed_over) if file.is_file and file.stat.size]
    named = [
        file
        for file in files
        if source.history_files and re.search(f"{source.history_files}$", file.location.replace("\\", "/"))
    ]
    for file in filter(_has_a_whole_record, named):
        yield Problem(file.location, f"it is not in a {source.label} format that Reread knows; {_ADVICE}")
    if not (has_units or named) and (data := [file for file in files if _DATA_FILE.search(file.name)]):
        reason = f"it holds data, such as {data[0].name}, in no {source.label} format that Reread knows"
        yield Problem(folder, f"{reason}; {_ADVICE}")


def _has_a_whole_record(file: Node) -> bool:
    """A file whose first line is still being written is not yet a problem."""
    try:
        head = Head(file)
        return not head.is_json or b"\n" in head.data.lstrip() or any(head.records())
    except READ_ERRORS:
        return False
