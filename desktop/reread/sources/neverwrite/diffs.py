"""A row's diffs, as file changes."""

from reread.model.changes import ChangeKind, FileChange, Hunk, diff_hunks
from reread.model.entries import Json
from reread.sources.json_values import as_count, as_list, as_object, as_text

_KINDS: dict[str, ChangeKind] = {"add": "create", "delete": "delete", "move": "move"}
_SIGNS = {"add": "+", "remove": "-"}
_NO_CONTENT = "[file deleted]"


def changes_of(row: dict[str, Json]) -> tuple[FileChange, ...]:
    diffs = as_list(row.get("review_diffs")) or as_list(row.get("diffs"))
    return tuple(_change(diff) for diff in diffs if as_text(as_object(diff).get("path")))


def _change(diff: dict[str, Json]) -> FileChange:
    kind = _KINDS.get(as_text(diff.get("kind")), "edit")
    hunks = tuple(_stored_hunk(as_object(hunk)) for hunk in as_list(diff.get("hunks"))) or _hunks(diff, kind)
    return FileChange(diff["path"], kind, hunks, as_text(diff.get("previous_path")) or None)


def _stored_hunk(hunk: dict[str, Json]) -> Hunk:
    lines = [as_object(line) for line in as_list(hunk.get("lines"))]
    signed = tuple(_SIGNS.get(as_text(line.get("type")), " ") + as_text(line.get("text")) for line in lines)
    return Hunk(as_count(hunk.get("old_start")), as_count(hunk.get("new_start")), signed)


def _hunks(diff: dict[str, Json], kind: ChangeKind) -> tuple[Hunk, ...]:
    stored, new = diff.get("old_text"), as_text(diff.get("new_text"))
    old = "" if stored == _NO_CONTENT else as_text(stored)
    if kind in ("create", "delete"):
        return diff_hunks(old, new, numbered=True)
    if not old and (stored != "" or diff.get("reversible") is False):
        # The earlier text is unknown, so no line of the new one can be called added.
        added = diff_hunks("", new, numbered=False)
        return tuple(Hunk(None, None, tuple(" " + line[1:] for line in hunk.lines)) for hunk in added)
    # The two texts may be fragments, whose line numbers would be false.
    return diff_hunks(old, new, numbered=False) if diff.get("new_text") is not None else ()
