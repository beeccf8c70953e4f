"""The file changes of the edit, write and apply_patch tools."""

import re

from reread.model.changes import ExactTexts, FileChange, Hunk, diff_hunks, texts_of_hunks
from reread.model.entries import Json, ToolCall
from reread.sources.json_values import as_list, as_object, as_text
from reread.sources.patches import envelope_changes

_NUMBERED_LINE = re.compile(r"([-+ ]) *(\d{1,9})(?: (.*))?")


def requested_changes(tool: str, arguments: Json) -> tuple[FileChange, ...]:
    arguments = as_object(arguments)
    path = _text(arguments, "path", "file_path", "filePath")
    match tool.lower():
        case "edit" if path:
            edits = [arguments, *map(as_object, as_list(arguments.get("edits")))]
            hunks = tuple(hunk for edit in edits for hunk in _replacement(edit))
            # Nothing records where removed text stood.
            is_reversible = all(new for old, new in map(_swap, edits) if old)
            return (FileChange(path, "edit", hunks, is_reversible=is_reversible),)
        case "write" if path:
            # Nothing records whether the file was there before, so this is never called a creation.
            hunks = diff_hunks("", _text(arguments, "content"), numbered=False)
            return (FileChange(path, "edit", hunks, is_reversible=False),)
        case "apply_patch":
            return envelope_changes(_text(arguments, "input", "patch"))
    return ()


def exact_texts(call: ToolCall, change: FileChange) -> ExactTexts:
    """An edit's `details.diff` is only for show, so its arguments are used."""
    if call.name.lower() != "edit":
        return texts_of_hunks(change)
    arguments = as_object(call.input)
    swaps = map(_swap, [arguments, *map(as_object, as_list(arguments.get("edits")))])
    return ExactTexts(swaps=tuple(swap for swap in swaps if any(swap)))


def numbered_hunks(diff: str) -> tuple[Hunk, ...]:
    """Reads an edit's `details.diff`: added lines carry their new number, the others their old one."""
    runs: list[list[re.Match[str]]] = [[]]
    for line in diff.split("\n"):
        if match := _NUMBERED_LINE.fullmatch(line):
            runs[-1].append(match)
        elif line.strip() in ("...", ""):
            runs.append([])
        else:
            return ()
    hunks, growth = [], 0
    for run in filter(None, runs):
        old_start = int(run[0][2]) - (growth if run[0][1] == "+" else 0)
        hunks.append(Hunk(old_start, old_start + growth, tuple(row[1] + (row[3] or "") for row in run)))
        growth += sum((row[1] == "+") - (row[1] == "-") for row in run)
    return tuple(hunks)


def _text(arguments: dict[str, Json], *names: str) -> str:
    return next(filter(None, (as_text(arguments.get(name)) for name in names)), "")


def _replacement(edit: dict[str, Json]) -> tuple[Hunk, ...]:
    return diff_hunks(*_swap(edit), numbered=False)


def _swap(edit: dict[str, Json]) -> tuple[str, str]:
    return _text(edit, "oldText", "old_string"), _text(edit, "newText", "new_string")
