"""Claude Code's tool results and file changes."""

from reread.model.changes import FileChange, Hunk, diff_hunks
from reread.model.entries import Image, Json, Status
from reread.sources.json_values import as_count, as_list, as_object, as_text, pretty

_DENIALS = ("The user doesn't want to proceed", "The user doesn't want to take this action")


def image_of(block: dict[str, Json]) -> Image:
    source = as_object(block.get("source"))
    data, url = as_text(source.get("data")), as_text(source.get("url"))
    return Image(as_text(source.get("media_type")), data or None, url=url or None)


def result_content(content: Json) -> tuple[str, tuple[Image, ...]]:
    if type(content) is str:
        return content, ()
    texts, images = [], []
    for block in content if isinstance(content, list) else [] if content is None else [content]:
        kind = as_object(block).get("type")
        if kind == "image":
            images.append(image_of(block))
        elif kind == "text" and isinstance(block.get("text"), str):
            texts.append(block["text"])
        else:
            texts.append(block if isinstance(block, str) else pretty(block))
    return "\n".join(texts), tuple(images)


def result_status(line: dict[str, Json], block: dict[str, Json], output: str) -> Status:
    if not block.get("is_error"):
        return "done"
    return "denied" if line.get("toolDenialKind") or output.startswith(_DENIALS) else "error"


def proposed_changes(name: str, arguments: dict[str, Json]) -> tuple[FileChange, ...]:
    """What the call asks for. It stands when the result, as in a subagent's file, records no details."""
    if name not in ("Edit", "MultiEdit", "Write") or not (path := as_text(arguments.get("file_path"))):
        return ()
    edits = [arguments] if name == "Edit" else map(as_object, as_list(arguments.get("edits")))
    hunks: list[Hunk] = []
    for edit in edits:
        hunks += diff_hunks(as_text(edit.get("old_string")), as_text(edit.get("new_string")), numbered=False)
    return (FileChange(path, "edit", tuple(hunks)),)


def recorded_changes(result: dict[str, Json]) -> tuple[FileChange, ...]:
    """What was really done, which differs from the proposal if the user changed that."""
    path = as_text(result.get("filePath"))
    if not path:
        return ()
    content, original = as_text(result.get("content")), result.get("originalFile")
    if result.get("type") == "create":
        return (FileChange(path, "create", diff_hunks("", content, numbered=True)),)
    hunks = tuple(_hunk(as_object(hunk)) for hunk in as_list(result.get("structuredPatch")))
    if not hunks and result.get("type") == "update" and isinstance(original, str):
        hunks = diff_hunks(original, content, numbered=True)
    return (FileChange(path, "edit", hunks),) if hunks else ()


def _hunk(hunk: dict[str, Json]) -> Hunk:
    lines = [line for line in as_list(hunk.get("lines")) if type(line) is str and line[:1] != "\\"]
    return Hunk(as_count(hunk.get("oldStart")), as_count(hunk.get("newStart")), tuple(lines))
