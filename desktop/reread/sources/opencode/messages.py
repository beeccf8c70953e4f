"""Turns the messages of OpenCode 1, and the tool calls of either version, into entries."""

from collections.abc import Iterable, Iterator
from typing import Any

from reread.model.entries import (
    COMMAND,
    COMPACTION,
    SHELL_COMMAND,
    Divider,
    Image,
    Json,
    Message,
    Notice,
    Status,
    Thinking,
    ToolCall,
)
from reread.model.events import Event
from reread.model.json_values import as_list, as_object, as_text
from reread.model.times import parse_time
from reread.sources.common.records import image_at
from reread.sources.common.tools import EDIT, SUBAGENT, WEB, Tool, ToolTable, subject_of, view_result
from reread.sources.opencode.edits import changes_of
from reread.sources.opencode.store import Row, Stored, model_of

_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "agent")
_RAN_BY_USER = "The following tool was executed by the user"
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
_TOOLS = ToolTable(
    {"subagent": SUBAGENT, "patch": EDIT, "codesearch": WEB, "plan_enter plan_exit": Tool("plan")}
)


def events_of(message: Stored, parts: list[Row], shell_command: str = "") -> Iterator[Event]:
    """`shell_command` is what the user ran with `!`, which only the next message records."""
    row, role = message.row, message.row.value.get("role")
    if row.damage or not as_text(role):
        yield row.unreadable(row.damage or "it has no role")
    elif role not in ("user", "assistant"):
        yield from row.unknown(role, message.at)
    events = [event for part in parts for event in _of_part(message, part, shell_command)]
    yield from _with_images_joined(events)
    if error := as_object(row.value.get("error")):
        place = row.place(row.time("completed") or message.at)
        if error.get("name") == "MessageAbortedError":
            yield Notice(**place, text="The reply was interrupted.")
        else:
            yield Notice(**place, tone="error", text=_complaint(error))


def announces_shell_command(parts: list[Row]) -> bool:
    return len(parts) == 1 and parts[0].value.get("text") == _RAN_BY_USER and "synthetic" in parts[0].value


def shell_command_in(parts: list[Row]) -> str:
    inputs = (as_object(as_object(part.value.get("state")).get("input")) for part in parts)
    return next(filter(None, (as_text(arguments.get("command")) for arguments in inputs)), "")


def _of_part(message: Stored, part: Row, shell_command: str) -> Iterator[Event]:
    value, model = part.value, model_of(message)
    kind, text = value.get("type"), value.get("text")
    is_user = message.row.value.get("role") == "user"
    place = part.place(part.time("start") or message.at)
    if part.damage:
        yield part.unreadable(part.damage)
    elif shell_command:
        yield Message(**place, role="system", label=SHELL_COMMAND, text=f"!{shell_command}")
    elif kind in ("text", "reasoning") and type(text) is str:
        if not text.strip():
            return
        if kind == "reasoning":
            yield Thinking(**place, text=text, model=model)
        elif value.get("synthetic") is True or (is_user and value.get("ignored") is True):
            yield Message(**place, role="system", label="Context", text=text)
        elif message.row.value.get("summary") is True:
            yield Message(**place, role="system", label="Summary", text=text, model=model)
        else:
            yield Message(**place, role="user" if is_user else "assistant", text=text, model=model)
    elif kind == "tool" and type(value.get("state")) is dict:
        yield call_of(value, message, place)
    elif kind == "file":
        if images := images_of([value]):
            yield Message(**place, role="user" if is_user else "assistant", images=images, model=model)
        else:
            yield Notice(**place, text=f"Attached: {as_text(value.get('filename')) or 'a file'}")
    elif kind == "compaction":
        yield Divider(**place, divider=COMPACTION, reason="auto" if value.get("auto") else None)
    elif kind == "subtask":
        # A slash command that runs in a subagent.
        name = f"/{as_text(value.get('command'))} " if value.get("command") else ""
        yield Message(**place, role="system", label=COMMAND, text=name + as_text(value.get("prompt")))
    elif kind == "retry":
        yield Notice(**place, tone="error", text=_complaint(as_object(value.get("error"))))
    elif kind in ("text", "reasoning", "tool") or not as_text(kind):
        yield part.unreadable("it does not have the shape of its type")
    elif kind not in _BOOKKEEPING:
        yield from part.unknown(kind, place["at"], is_block=True)


def _with_images_joined(events: list[Event]) -> list[Event]:
    """A prompt's pictures are parts of their own, which are not further prompts."""
    prompts = [event for event in events if type(event) is Message and event.role == "user"]
    if len(prompts) < 2:
        return events
    host = next((prompt for prompt in prompts if prompt.text), prompts[0])
    guests = {prompt.key: prompt for prompt in prompts if prompt is not host and not prompt.text}
    for guest in guests.values():
        host.images += guest.images
        host.raw += guest.raw
    return [event for event in events if not (type(event) is Message and event.key in guests)]


def _complaint(error: dict[str, Json]) -> str:
    return (
        as_text(as_object(error.get("data")).get("message"))
        or as_text(error.get("name"))
        or "The reply failed."
    )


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
    tool = EDIT if changes else _TOOLS[name]
    child = as_text(details.get("sessionId") or details.get("sessionID")) if tool.category == "agent" else ""
    place["at"] = parse_time(times.get("start") or times.get("created")) or message.at
    return _TOOLS.call(
        name,
        arguments,
        tool,
        **place,
        call_id=as_text(part.get("callID" if "tool" in part else "id")) or None,
        view_result=view_result(exit_code=details.get("exit"), answers=details.get("answers")),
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
    status = _STATUSES.get(as_text(state.get("status")), "no_result")
    details = as_object(state.get("metadata"))
    if status == "error":
        is_refusal = as_object(state.get("error")).get("type") == "permission.rejected"
        return "denied" if is_refusal or any(refusal in error for refusal in _REFUSALS) else "error"
    # A command that was killed has a null exit code. `invalid` stands in for a call that made no sense.
    has_failed = details.get("exit", 0) != 0 or details.get("timeout") is True or details.get("error") is True
    return "error" if status == "done" and (has_failed or name == "invalid") else status
