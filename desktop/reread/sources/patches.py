"""The two ways in which agents spell a patch: the apply_patch envelope, and the unified diff."""

import re

from reread.model.changes import ChangeKind, FileChange, Hunk

_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_PATCH_KINDS: dict[str, ChangeKind] = {"Add": "create", "Update": "edit", "Delete": "delete"}
_MOVE = "*** Move to: "
_HUNK_HEADING = re.compile(r"^@@(?: -(\d{1,9})(?:,\d+)? \+(\d{1,9}))?.*\n?", re.MULTILINE)
_SIGNS = (" ", "-", "+")


def envelope_changes(patch: str) -> tuple[FileChange, ...]:
    parts = _PATCHED_FILE.split(patch.replace("\r\n", "\n"))
    return tuple(_patched_file(*parts[index : index + 3]) for index in range(1, len(parts), 3))


def unified_hunks(diff: str) -> tuple[Hunk, ...]:
    """The hunks of one file's diff."""
    parts = _HUNK_HEADING.split(diff.replace("\r\n", "\n"))
    return tuple(
        Hunk(int(old) if old else None, int(new) if new else None, lines)
        for old, new, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
        if (lines := tuple(line for line in body.split("\n") if line.startswith(_SIGNS)))
    )


def _patched_file(action: str, path: str, body: str) -> FileChange:
    runs: list[list[str]] = [[]]
    moved_to = None
    for line in body.split("\n"):
        if line.startswith(_MOVE):
            moved_to = line.removeprefix(_MOVE)
        elif line.startswith("@@"):
            runs.append([])
        elif line.startswith(_SIGNS):
            runs[-1].append(line)
    hunks = tuple(Hunk(None, None, tuple(run)) for run in runs if run)
    return (
        FileChange(moved_to, "move", hunks, path)
        if moved_to
        else FileChange(path, _PATCH_KINDS[action], hunks, is_reversible=action != "Delete")
    )
