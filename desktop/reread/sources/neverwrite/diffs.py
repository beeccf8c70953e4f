"""A row's diffs, as file changes."""

from reread.model.changes import ChangeKind, ExactTexts, FileChange, Hunk, diff_hunks, texts_of_hunks
from reread.model.entries import Json
from reread.model.json_values import as_count, as_list, as_object, as_text

_KINDS: dict[str, ChangeKind] = {"add": "create", "delete": "delete", "move": "move"}
_SIGNS = {"add": "+", "remove": "-"}
_NO_CONTENT = "[file deleted]"


def changes_of(row: dict[str, Json]) -> tuple[FileChange, ...]:
    return tuple(map(_change, _diffs(row)))


def exact_texts(change: FileChange, row: Json) -> ExactTexts:
    diff = next((diff for diff in _diffs(as_object(row)) if _change(diff) == change), {})
    old, new = (
        text if isinstance(text := diff.get(name), str) else None for name in ("old_text", "new_text")
    )
    if change.kind == "create":
        return ExactTexts(after=new)
    if change.kind == "delete":
        return ExactTexts(before=old)
    if old is None or new is None or old == new:
        return texts_of_hunks(change)
    return ExactTexts(old, new, may_be_partial=True)


def _diffs(row: dict[str, Json]) -> list[dict[str, Json]]:
    diffs = as_list(row.get("review_diffs")) or as_list(row.get("diffs"))
    return [diff for diff in diffs if as_text(as_object(diff).get("path"))]


def _change(diff: dict[str, Json]) -> FileChange:
    kind = _KINDS.get(as_text(diff.get("kind")), "edit")
    hunks = tuple(_stored_hunk(as_object(hunk)) for hunk in as_list(diff.get("hunks"))) or _hunks(diff, kind)
    has_earlier = (
        kind in ("create", "move")
        or diff.get("old_text") not in (None, _NO_CONTENT)
        or bool(diff.get("hunks"))
    )
    is_reversible = has_earlier and diff.get("reversible") is not False and diff.get("is_text") is not False
    return FileChange(diff["path"], kind, hunks, as_text(diff.get("previous_path")) or None, is_reversible)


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
