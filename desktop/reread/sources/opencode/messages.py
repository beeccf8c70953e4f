"""Turns a message of OpenCode 1, with its parts, into entries."""

from collections.abc import Iterator

from reread.model.entries import (
    COMMAND,
    COMPACTION,
    SHELL_COMMAND,
    Divider,
    Json,
    Message,
    Notice,
    Thinking,
)
from reread.model.events import Event
from reread.model.json_values import as_object, as_text
from reread.sources.opencode.store import Row, Stored
from reread.sources.opencode.tools import call_of, images_of
from reread.sources.opencode.usage import model_of

_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "agent")
_RAN_BY_USER = "The following tool was executed by the user"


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
