"""Turns the messages of OpenCode 2, each of which has a type, into entries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from reread.model.entries import (
    COMMAND,
    COMPACTION,
    SCHEDULED_TASK,
    SHELL_COMMAND,
    Divider,
    Image,
    Json,
    Message,
    Notice,
    Status,
    Thinking,
    block_key,
)
from reread.model.events import Event
from reread.model.json_values import as_list, as_object, as_text
from reread.sources.common.records import image_at
from reread.sources.common.tools import COMMON_TOOLS, view_result
from reread.sources.opencode.messages import call_of
from reread.sources.opencode.store import QUEUED, Row, Store, Stored, model_of

_BOOKKEEPING = ("agent-switched", "model-switched")
_TEXT_FIELDS = {"user": "text", "synthetic": "text", "system": "text", "skill": "text", "shell": "command"}
_LABELS = {"subagent": "Subagent result", "shell": "Command result", "goal": "Goal"}
_SUBAGENT_PREAMBLE = "You are a subagent spawned by another session.\n"
_SHELL_REPEAT = "The following shell command was executed by the user:"
_MEDIA = "media:"


@dataclass
class TypedMessages:
    """Its fields are checkpoint state."""

    # Where the session is working.
    directory: str = ""
    # The `idle` row that ends a turn repeats the error or interruption of the message before it.
    has_shown_ending: bool = False

    def events(self, store: Store, message: Stored, parts: list[Row]) -> Iterator[Event]:
        row, kind = message.row, message.type or ""
        value, place = row.value, row.place(message.at)
        if row.damage:
            yield row.unreadable(row.damage)
        elif kind in _TEXT_FIELDS and type(value.get(_TEXT_FIELDS[kind])) is not str:
            yield row.unreadable(f"it has no {_TEXT_FIELDS[kind]}")
        elif kind == "user":
            self.has_shown_ending = False
            yield from _prompt(store, message)
        elif kind == "assistant":
            yield from self._reply(store, message, parts)
        elif kind in ("synthetic", "system"):
            yield from _injected(value, place)
        elif kind == "skill":
            yield Message(**place, role="system", label=COMMAND, text=f"/{as_text(value.get('name'))}")
            yield Message(**_with_key(place, "skill"), role="system", label="Skill", text=value["text"])
        elif kind == "shell":
            yield from _shell_command(row, place)
        elif kind == "compaction":
            yield from self._compaction(value, place)
        elif kind == "idle":
            if value.get("outcome") in ("failed", "interrupted") and not self.has_shown_ending:
                is_interrupted = value["outcome"] == "interrupted"
                yield _ending({"type": "aborted"} if is_interrupted else as_object(value.get("error")), place)
            self.has_shown_ending = False
        elif kind == "location-switched":
            self.directory = _directory_in(value) or self.directory
            yield Notice(**place, text=f"The session moved to {self.directory}")
        elif kind == QUEUED:
            yield Notice(**place, text=f"Queued: {as_text(value.get('text'))}")
        elif kind not in _BOOKKEEPING:
            yield from row.unknown(kind, message.at)

    def _reply(self, store: Store, message: Stored, parts: list[Row]) -> Iterator[Event]:
        row, model = message.row, model_of(message)
        if not parts and type(row.value.get("content", [])) is not list:
            yield row.unreadable("its content is not a list of blocks")
        inline = (replace(row, value=as_object(block)) for block in as_list(row.value.get("content")))
        for index, block in enumerate(parts or inline):
            block.id = block_key(row.id, index)
            kind, text = block.value.get("type"), block.value.get("text")
            place = block.place(block.time("created") or message.at)
            if kind in ("text", "reasoning") and type(text) is str:
                if text.strip() and kind == "text":
                    yield Message(**place, role="assistant", text=text, model=model)
                elif text.strip():
                    yield Thinking(**place, text=text, model=model)
            elif kind == "tool" and type(block.value.get("state")) is dict:
                call = call_of(block.value, message, place, self.directory)
                files = as_list(block.value["state"].get("content"))
                call.images = tuple(filter(None, (_image(store, as_object(file)) for file in files)))
                yield call
            elif kind in ("text", "reasoning", "tool") or not as_text(kind):
                yield block.unreadable(block.damage or "a block does not have the shape of its type")
            else:
                yield from block.unknown(kind, message.at, is_block=True)
        error = as_object(row.value.get("error") or as_object(row.value.get("retry")).get("error"))
        self.has_shown_ending = bool(error)
        if error:
            yield _ending(error, _with_key(row.place(row.time("completed") or message.at), "error"))

    def _compaction(self, value: dict[str, Json], place: dict[str, Any]) -> Iterator[Event]:
        self.has_shown_ending = value.get("status") == "failed"
        if self.has_shown_ending:
            reason = as_text(as_object(value.get("error")).get("message"))
            yield Notice(**place, tone="error", text=f"The compaction failed. {reason}".strip())
        else:
            reason = "auto" if value.get("reason") == "auto" else ""
            yield Divider(
                **place, divider=COMPACTION, reason=reason or None, text=as_text(value.get("summary"))
            )


def first_directory(messages: list[Stored]) -> str:
    """Where a session that was moved had started. Empty if it was never moved."""
    moves = (message.row.value for message in messages if message.type == "location-switched")
    return _directory_in(as_object(next(moves, {}).get("previous")))


def _directory_in(value: dict[str, Json]) -> str:
    return as_text(as_object(value.get("location")).get("directory"))


def _prompt(store: Store, message: Stored) -> Iterator[Event]:
    value, place = message.row.value, message.row.place(message.at)
    files = [(file, _image(store, file)) for file in map(as_object, as_list(value.get("files")))]
    images, text = tuple(image for _, image in files if image), value["text"].removeprefix(_SUBAGENT_PREAMBLE)
    details = as_object(value.get("metadata"))
    label = SCHEDULED_TASK if "schedule" in details else COMMAND if details.get("source") == "goal" else None
    if text.strip() or images:
        yield Message(**place, role="system" if label else "user", label=label, text=text, images=images)
    names = [as_text(file.get("name")) or "a file" for file, image in files if not image]
    names += [f"the skill {as_text(as_object(skill).get('name'))}" for skill in as_list(value.get("skills"))]
    if names:
        yield Notice(**_with_key(place, "files"), text=f"Attached: {', '.join(names)}")


def _injected(value: dict[str, Json], place: dict[str, Any]) -> Iterator[Event]:
    text, source = value["text"], as_text(as_object(value.get("metadata")).get("source"))
    if not text.strip() or (source == "shell" and text.startswith(_SHELL_REPEAT)):
        return
    # Only the message that `/goal` sends has a description; the later ones carry the goal on.
    label = COMMAND if source == "goal" and value.get("description") else _LABELS.get(source, "Context")
    yield Message(**place, role="system", label=label, text=text)


def _shell_command(row: Row, place: dict[str, Any]) -> Iterator[Event]:
    value = row.value
    status: Status = (
        "running" if value.get("status") == "running" else "done" if value.get("exit") == 0 else "error"
    )
    yield Message(**place, role="system", label=SHELL_COMMAND, text=f"!{value['command']}")
    yield COMMON_TOOLS.call(
        "shell",
        {"command": value["command"]},
        **_with_key(place, "output"),
        view_result=view_result(exit_code=value.get("exit")),
        text=as_text(as_object(value.get("output")).get("output")),
        status=status,
        ended_at=row.time("completed"),
    )


def _ending(error: dict[str, Json], place: dict[str, Any]) -> Notice:
    if error.get("type") == "aborted":
        return Notice(**place, text="The reply was interrupted.")
    return Notice(**place, tone="error", text=as_text(error.get("message")) or "The reply failed.")


def _image(store: Store, file: dict[str, Json]) -> Image | None:
    media_type, uri = as_text(file.get("mime")), as_text(file.get("uri"))
    if not media_type.startswith("image/"):
        return None
    if uri.startswith("data:"):
        return image_at(uri)
    data = store.media(uri.removeprefix(_MEDIA)) if uri.startswith(_MEDIA) else as_text(file.get("data"))
    return Image(media_type, data) if data else None


def _with_key(place: dict[str, Any], suffix: str) -> dict[str, Any]:
    return place | {"key": f"{place['key']}#{suffix}"}
