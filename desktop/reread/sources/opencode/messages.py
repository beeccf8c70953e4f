"""Turns a message and its parts into entries."""

from collections.abc import Iterator
from typing import Any

from reread.model.entries import (
    COMPACTION,
    Divider,
    Entry,
    Image,
    Json,
    Message,
    Notice,
    Status,
    Thinking,
    ToolCall,
)
from reread.model.times import parse_time
from reread.model.usage import Usage
from reread.sources.calls import category_of, subject_of
from reread.sources.data_urls import image_at
from reread.sources.json_values import as_cost, as_count, as_list, as_object, as_text
from reread.sources.opencode.edits import changes_of
from reread.sources.opencode.store import Row, Stored

_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "agent")
_STATUSES: dict[str, Status] = {
    "pending": "running",
    "running": "running",
    "completed": "done",
    "error": "error",
}
_REFUSALS = ("user rejected permission", "user has specified a rule", "user dismissed this question")


def entries_of(message: Stored, parts: list[Row]) -> Iterator[Entry]:
    row = message.row
    if row.damage or row.value.get("role") not in ("user", "assistant"):
        yield row.unreadable(row.damage or "its role is unknown")
    entries = [entry for part in parts for entry in _of_part(message, part)]
    yield from _with_images_joined(entries)
    if error := as_object(row.value.get("error")):
        place = _place(row, row.time("completed") or message.at)
        if error.get("name") == "MessageAbortedError":
            yield Notice(**place, text="The reply was interrupted.")
        else:
            yield Notice(**place, tone="error", text=_complaint(error))


def model_of(message: Stored) -> str | None:
    return as_text(message.row.value.get("modelID")) or None


def usage_of(message: Stored) -> Usage | None:
    """`step-finish` parts only repeat this."""
    tokens, cost = as_object(message.row.value.get("tokens")), message.row.value.get("cost")
    cache = as_object(tokens.get("cache"))
    usage = Usage(
        *map(as_count, (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write")))
    )
    if not usage.total_tokens:
        return None
    # Only some versions count reasoning within the output, and the total tells which.
    reasoning = as_count(tokens.get("reasoning"))
    if reasoning and tokens.get("total") == usage.total_tokens + reasoning:
        usage.output_tokens = (usage.output_tokens or 0) + reasoning
    # Zero is also written where OpenCode knows no price.
    usage.cost_usd = as_cost(cost) or None
    return usage


def _of_part(message: Stored, part: Row) -> Iterator[Entry]:
    value, model = part.value, model_of(message)
    kind, text = value.get("type"), value.get("text")
    is_user = message.row.value.get("role") == "user"
    place = _place(part, part.time("start") or message.at)
    if part.damage:
        yield part.unreadable(part.damage)
    elif kind in ("text", "reasoning") and type(text) is str:
        if not text.strip():
            return
        if kind == "reasoning":
            yield Thinking(**place, text=text, model=model)
        elif value.get("synthetic") is True:
            yield Message(**place, role="system", label="Context", text=text)
        elif message.row.value.get("summary") is True:
            yield Message(**place, role="system", label="Summary", text=text, model=model)
        else:
            yield Message(**place, role="user" if is_user else "assistant", text=text, model=model)
    elif kind == "tool" and type(value.get("state")) is dict:
        yield _call(part, message)
    elif kind == "file":
        if images := _images([value]):
            yield Message(**place, role="user" if is_user else "assistant", images=images, model=model)
        else:
            yield Notice(**place, text=f"Attached: {as_text(value.get('filename')) or 'a file'}")
    elif kind == "compaction":
        yield Divider(**place, divider=COMPACTION, reason="auto" if value.get("auto") else None)
    elif kind == "subtask":
        yield Message(**place, role="system", label="Subagent task", text=as_text(value.get("prompt")))
    elif kind == "retry":
        yield Notice(**place, tone="error", text=_complaint(as_object(value.get("error"))))
    elif kind not in _BOOKKEEPING:
        yield part.unreadable("it has an unknown type or shape")


def _call(part: Row, message: Stored) -> ToolCall:
    state = part.value["state"]
    name, arguments = as_text(part.value.get("tool")) or "Tool", state.get("input")
    details, times, error = (
        as_object(state.get("metadata")),
        as_object(state.get("time")),
        as_text(state.get("error")),
    )
    status = _STATUSES.get(as_text(state.get("status")), "no_result")
    if status == "error" and any(refusal in error for refusal in _REFUSALS):
        status = "denied"
    elif status == "done" and details.get("exit"):
        status = "error"
    elif status == "running" and message.row.time("completed"):
        status = "no_result"
    changes = () if status in ("error", "denied") else changes_of(name, state)
    return ToolCall(
        **_place(part, parse_time(times.get("start")) or message.at),
        name=name,
        category="edit" if changes else category_of(name),
        call_id=as_text(part.value.get("callID")) or None,
        input=arguments,
        subject=subject_of(", ".join(change.path for change in changes) or arguments),
        text=as_text(state.get("output")) or error or as_text(details.get("output")),
        images=_images(as_list(state.get("attachments"))),
        status=status,
        ended_at=parse_time(times.get("end")),
        changes=changes,
        child=(as_text(details.get("sessionId")) or None) if name == "task" else None,
        model=model_of(message),
    )


def _with_images_joined(entries: list[Entry]) -> list[Entry]:
    """A prompt's pictures are parts of their own, which are not further prompts."""
    prompts = [entry for entry in entries if type(entry) is Message and entry.role == "user"]
    if not prompts:
        return entries
    host = next((prompt for prompt in prompts if prompt.text), prompts[0])
    guests = {prompt.key: prompt for prompt in prompts if prompt is not host and not prompt.text}
    for guest in guests.values():
        host.images += guest.images
        host.raw += guest.raw
    return [entry for entry in entries if entry.key not in guests]


def _place(row: Row, at: int | None) -> dict[str, Any]:
    return {"key": row.id, "at": at, "raw": (row.raw,) if row.raw else ()}


def _images(files: list[Json]) -> tuple[Image, ...]:
    urls = (as_text(as_object(file).get("url")) for file in files)
    return tuple(image_at(url) for url in urls if url.startswith("data:image/"))


def _complaint(error: dict[str, Json]) -> str:
    return (
        as_text(as_object(error.get("data")).get("message"))
        or as_text(error.get("name"))
        or "The reply failed."
    )
