"""What lies beside a Claude Code transcript."""

import re
from collections.abc import Iterator
from pathlib import Path

from reread.sources.json_values import as_object, as_text, parse_json
from reread.sources.nodes import READ_ERRORS, Node

_SAVED_TO = re.compile(r"Full output saved to: (?:.*[/\\])?(.+)")
# A workflow's agent lies in <session>/subagents/workflows/<run>/.
_DEEPEST_SUBAGENT = 4


def session_id(file: Node) -> str:
    return file.name.rpartition(".")[0] or file.name


def launch_folder(file: Node, first_cwd: str | None) -> str | None:
    """The folder that Claude Code was started in. After `/clear`, the first line may name one below it."""
    stored_under = file.parent.name
    if first_cwd and re.sub("[^A-Za-z0-9]", "-", first_cwd).startswith(f"{stored_under}-"):
        return first_cwd[: len(stored_under)] if first_cwd[len(stored_under)] in "/\\" else first_cwd
    return first_cwd


def subagent_description(file: Node) -> str | None:
    try:
        meta = parse_json(file.parent.child(f"{session_id(file)}.meta.json").read())
    except (*READ_ERRORS, ValueError):
        return None
    return as_text(as_object(meta).get("description")) or None


def persisted_output(file: Node, preview: str) -> str:
    """The whole of a large output, looked for only in the session's own folder; failing that, the preview."""
    saved_to = _SAVED_TO.search(preview)
    if not saved_to:
        return preview
    try:
        folder = _session_folder(file).child("tool-results")
        output = folder.child(saved_to[1].strip())
        if Path(folder.location).is_symlink() or Path(output.location).is_symlink():
            return preview
        return output.read().decode(errors="replace")
    except READ_ERRORS:
        return preview


def belongings_of(file: Node) -> Iterator[Node]:
    yield file.parent.child(f"{session_id(file)}.meta.json")
    session = _session_folder(file)
    outputs = session.child("tool-results")
    if outputs.is_folder and not Path(outputs.location).is_symlink():
        # The folder is the whole session's, so a subagent takes only what it names.
        named = None if session.name == session_id(file) else file.read()
        yield from (each for each in outputs.children() if named is None or each.name.encode() in named)


def _session_folder(file: Node) -> Node:
    folder = file
    for _ in range(_DEEPEST_SUBAGENT):
        folder = folder.parent
        if folder.name == "subagents":
            return folder.parent
    return file.parent.child(session_id(file))
