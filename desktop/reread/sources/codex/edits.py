"""The file changes of apply_patch. Only a recorded diff says exactly what was replaced, so only it is undone."""

import re
from dataclasses import replace

from reread.model.changes import FileChange, diff_hunks
from reread.model.entries import Json
from reread.sources.json_values import as_object, as_text
from reread.sources.patches import envelope_changes, unified_hunks

_BEGIN = "*** Begin Patch"
# Hunks cannot say that a last line gained or lost its line end.
_CHANGED_END = re.compile(r"^[-+].*\n\\", re.MULTILINE)


def requested_changes(name: str, arguments: Json, command: str) -> tuple[FileChange, ...]:
    """Older versions pass the patch through the shell."""
    if name == "apply_patch":
        patch = as_text(arguments) or as_text(as_object(arguments).get("input"))
    else:
        before, _, patch = command.partition(_BEGIN)
        if "apply_patch" not in before:
            return ()
    return tuple(replace(change, is_reversible=False) for change in envelope_changes(patch))


def recorded_changes(changes: dict[str, Json]) -> tuple[FileChange, ...]:
    """Empty unless something was recorded of every file."""
    found = [_recorded(path, as_object(change)) for path, change in changes.items()]
    return tuple(filter(None, found)) if all(found) else ()


def _recorded(path: str, change: dict[str, Json]) -> FileChange | None:
    kind, content = change.get("type"), change.get("content")
    if kind == "add" and type(content) is str:
        # It may have overwritten a file, of which nothing is left.
        return FileChange(path, "create", diff_hunks("", content, numbered=True), is_reversible=False)
    if kind == "delete" and type(content) is str:
        return FileChange(path, "delete", diff_hunks(content, "", numbered=True), is_reversible=False)
    diff, moved_to = as_text(change.get("unified_diff")), as_text(change.get("move_path"))
    hunks = unified_hunks(diff)
    is_exact = not _CHANGED_END.search(diff) and all(hunk.new_start is not None for hunk in hunks)
    if moved_to:
        return FileChange(moved_to, "move", hunks, path, is_exact)
    return FileChange(path, "edit", hunks, is_reversible=is_exact) if hunks else None
