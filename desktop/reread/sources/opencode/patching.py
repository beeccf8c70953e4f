"""The files of a patch call: each requested change, with the diff that OpenCode recorded for it."""

from dataclasses import replace

from reread.model.changes import ExactTexts, FileChange, Hunk
from reread.model.entries import Json
from reread.model.json_values import as_list, as_object, as_text
from reread.sources.diffs import texts_of_diff
from reread.sources.patches import envelope_changes, unified_hunks


def patched_files(state: dict[str, Json]) -> list[tuple[FileChange, ExactTexts]]:
    """Matching is lenient, so without a recorded diff nothing says exactly what was replaced."""
    requested = envelope_changes(as_text(as_object(state.get("input")).get("patchText")))
    files = [as_object(file) for file in as_list(as_object(state.get("metadata")).get("files"))]
    if len(files) != len(requested) or not all(type(file.get("patch")) is str for file in files):
        return [(replace(change, is_reversible=False), ExactTexts()) for change in requested]
    return [_recorded(change, file) for change, file in zip(requested, files, strict=True)]


def _recorded(requested: FileChange, file: dict[str, Json]) -> tuple[FileChange, ExactTexts]:
    hunks = unified_hunks(file["patch"])
    indent = _removed_indent(requested.hunks, hunks)
    path = as_text(file.get("movePath") or file.get("filePath")) or requested.path.strip()
    previous = requested.previous_path and (as_text(file.get("filePath")) or requested.previous_path)
    shown = tuple(
        replace(
            hunk, lines=tuple(line[0] + (indent or "") * bool(line[1:]) + line[1:] for line in hunk.lines)
        )
        for hunk in hunks
    )
    is_reversible = indent is not None and not file.get("more")
    change = FileChange(path, requested.kind, shown, previous, is_reversible)
    return change, texts_of_diff(file["patch"], change.kind, indent or "")


def _removed_indent(requested: tuple[Hunk, ...], recorded: tuple[Hunk, ...]) -> str | None:
    """OpenCode takes the lines' common indentation off a diff. The request still has it. None if unclear."""
    asked, kept = (
        [line for hunk in hunks for line in hunk.lines if line[1:].strip()] for hunks in (requested, recorded)
    )
    if not asked or not kept:
        return ""
    # Added lines are written just as they were asked for, so they are the best evidence.
    sign = "+" if any(line[0] == "+" for line in kept) else "-"
    candidates: set[str] | None = None
    for line in (line[1:] for line in kept if line[0] == sign):
        fitting = (each[1:].removesuffix(line) for each in asked if each[0] == sign and each.endswith(line))
        if indents := {indent for indent in fitting if not indent.strip()}:
            candidates = indents if candidates is None else candidates & indents
    return next(iter(candidates)) if candidates and len(candidates) == 1 else None
