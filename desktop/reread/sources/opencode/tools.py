"""Turns the record of a tool call, from either version of OpenCode, into an entry."""

from collections.abc import Iterable
from typing import Any

from reread.model.entries import Category, Image, Json, Status, ToolCall
from reread.model.json_values import as_list, as_object, as_text
from reread.model.times import parse_time
from reread.sources.calls import category_of, subject_of
from reread.sources.data_urls import image_at
from reread.sources.opencode.edits import changes_of
from reread.sources.opencode.store import Stored
from reread.sources.opencode.usage import model_of

_STATUSES: dict[str, Status] = {
    "pending": "running",
    "streaming": "running",
    "running": "running",
    "completed": "done",
    "error": "error",
}
_REFUSALS = (
    *("user rejected permission", "user has specified a rule", "user dismissed this question"),
    "user declined this tool call",
)
_CATEGORIES: dict[str, Category] = {
    "subagent": "agent",
    "patch": "edit",
    "codesearch": "web",
    "plan_enter": "plan",
    "plan_exit": "plan",
}


def call_of(part: dict[str, Json], message: Stored, place: dict[str, Any], directory: str = "") -> ToolCall:
    """`directory` is where OpenCode 2's relative paths start."""
    state = state_of(part)
    name, arguments = as_text(part.get("tool") or part.get("name")) or "Tool", state.get("input")
    details, times = as_object(state.get("metadata")), as_object(state.get("time") or part.get("time"))
    error = as_text(state.get("error")) or as_text(as_object(state.get("error")).get("message"))
    status = _status(name, state, error)
    if status == "running" and message.row.time("completed"):
        status = "no_result"
    changes = () if status in ("error", "denied") else changes_of(name, state, directory)
    category = "edit" if changes else _CATEGORIES.get(name) or category_of(name)
    child = as_text(details.get("sessionId") or details.get("sessionID")) if category == "agent" else ""
    place["at"] = parse_time(times.get("start") or times.get("created")) or message.at
    return ToolCall(
        **place,
        name=name,
        category=category,
        call_id=as_text(part.get("callID" if "tool" in part else "id")) or None,
        input=arguments,
        subject=subject_of(", ".join(change.path for change in changes) or arguments),
        text="\n".join(filter(None, (as_text(state.get("output") or details.get("output")), error))),
        images=images_of(as_list(state.get("attachments"))),
        status=status,
        ended_at=parse_time(times.get("end") or times.get("completed")),
        changes=changes,
        child=child or None,
        model=model_of(message),
    )


def state_of(part: dict[str, Json]) -> dict[str, Json]:
    """The call's state, with OpenCode 2's `content` as the `output` and `attachments` of OpenCode 1."""
    state = as_object(part.get("state"))
    if "content" not in state:
        return state
    blocks = [as_object(block) for block in as_list(state["content"])]
    texts = filter(None, (as_text(block.get("text")) for block in blocks))
    return state | {
        "output": "\n".join(texts),
        "attachments": [{"url": block.get("uri")} for block in blocks],
    }


def images_of(files: Iterable[Json]) -> tuple[Image, ...]:
    urls = (as_text(as_object(file).get("url")) for file in files)
    return tuple(image_at(url) for url in urls if url.startswith("data:image/"))


def _status(name: str, state: dict[str, Json], error: str) -> Status:
    status, details = (
        _STATUSES.get(as_text(state.get("status")), "no_result"),
        as_object(state.get("metadata")),
    )
    if status == "error":
        is_refusal = as_object(state.get("error")).get("type") == "permission.rejected"
        return "denied" if is_refusal or any(refusal in error for refusal in _REFUSALS) else "error"
    # A command that was killed has a null exit code. `invalid` stands in for a call that made no sense.
    has_failed = details.get("exit", 0) != 0 or details.get("timeout") is True or details.get("error") is True
    return "error" if status == "done" and (has_failed or name == "invalid") else status
