"""Turns the messages of OpenCode 2, each of which has a type, into entries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from reread.model.entries import COMMAND, SCHEDULED_TASK, SHELL_COMMAND, Image, Json, Notice, block_key
from reread.model.events import Event
from reread.model.json_values import as_object, as_text, dig, objects_in
from reread.sources.common.records import EntryMaker, image_at
from reread.sources.common.tools import COMMON_TOOLS, view_result
from reread.sources.opencode.messages import call_of
from reread.sources.opencode.store import QUEUED, MessageRow, Row, Store

_BOOKKEEPING = ("agent-switched", "model-switched")
_TEXT_FIELDS = {"user": "text", "synthetic": "text", "system": "text", "skill": "text", "shell": "command"}
_LABELS = {"subagent": "Subagent result", "shell": "Command result", "goal": "Goal"}
_SUBAGENT_PREAMBLE = "You are a subagent spawned by another session.\n"
_SHELL_REPEAT = "The following shell command was executed by the user:"
_MEDIA = "media:"


@dataclass
class TypedMessages:
    """Turns messages into entries, and holds what is remembered from one to the next."""

    # Where the session is working.
    directory: str = ""
    # The `idle` row that ends a turn repeats the error or interruption of the message before it.
    has_shown_ending: bool = False

    def events(self, store: Store, message: MessageRow, parts: list[Row]) -> Iterator[Event]:
        row, kind = message.row, message.type or ""
        value, make = row.value, row.make(message.at)
        if row.damage or (kind in _TEXT_FIELDS and type(value.get(_TEXT_FIELDS[kind])) is not str):
            yield row.unreadable(f"it has no {_TEXT_FIELDS.get(kind)}")
        elif kind == "user":
            self.has_shown_ending = False
            yield from _prompt(store, value, make)
        elif kind == "assistant":
            yield from self._reply(store, message, parts)
        elif kind in ("synthetic", "system"):
            yield from _injected(value, make)
        elif kind == "skill":
            yield make.system(COMMAND, f"/{as_text(value.get('name'))}")
            yield make.named("skill").system("Skill", value["text"])
        elif kind == "shell":
            yield from _shell_command(row, make)
        elif kind == "compaction":
            self.has_shown_ending = value.get("status") == "failed"
            if self.has_shown_ending:
                yield make.error(f"The compaction failed. {as_text(dig(value, 'error', 'message'))}".strip())
            else:
                reason = "auto" if value.get("reason") == "auto" else None
                yield make.compaction(as_text(value.get("summary")), reason)
        elif kind == "idle":
            if (outcome := value.get("outcome")) in ("failed", "interrupted") and not self.has_shown_ending:
                yield make.interruption() if outcome == "interrupted" else _ending(value.get("error"), make)
            self.has_shown_ending = False
        elif kind == "location-switched":
            self.directory = as_text(dig(value, "location", "directory")) or self.directory
            yield make.notice(f"The session moved to {self.directory}")
        elif kind == QUEUED:
            yield make.notice(f"Queued: {as_text(value.get('text'))}")
        elif kind not in _BOOKKEEPING:
            yield from make.unknown(kind, value)

    def _reply(self, store: Store, message: MessageRow, parts: list[Row]) -> Iterator[Event]:
        row = message.row
        if not parts and type(row.value.get("content", [])) is not list:
            yield row.unreadable("its content is not a list of blocks")
        inline = (replace(row, value=block) for block in objects_in(row.value.get("content")))
        for index, block in enumerate(parts or inline):
            block.id = block_key(row.id, index)
            kind, text = block.value.get("type"), block.value.get("text")
            make = block.make(block.time("created") or message.at, message.model)
            if kind in ("text", "reasoning") and type(text) is str:
                if text.strip():
                    yield make.message("assistant", text) if kind == "text" else make.thinking(text)
            elif kind == "tool" and type(block.value.get("state")) is dict:
                call = call_of(block.value, message, make, self.directory)
                files = objects_in(block.value["state"].get("content"))
                call.images = tuple(filter(None, (_image(store, file) for file in files)))
                yield call
            elif kind in ("text", "reasoning", "tool") or not as_text(kind):
                yield block.unreadable("a block does not have the shape of its type")
            else:
                yield from block.make(message.at).unknown(kind, block.value, is_block=True)
        error = as_object(row.value.get("error") or dig(row.value, "retry", "error"))
        self.has_shown_ending = bool(error)
        if error:
            yield _ending(error, row.make(row.time("completed") or message.at).named("error"))


def first_directory(messages: list[MessageRow]) -> str:
    """Returns the folder in which a session that was moved had started, or nothing if it was never moved."""
    moves = (message.row.value for message in messages if message.type == "location-switched")
    return as_text(dig(next(moves, None), "previous", "location", "directory"))


def _prompt(store: Store, value: dict[str, Json], make: EntryMaker) -> Iterator[Event]:
    files = [(file, _image(store, file)) for file in objects_in(value.get("files"))]
    images, text = tuple(image for _, image in files if image), value["text"].removeprefix(_SUBAGENT_PREAMBLE)
    details = as_object(value.get("metadata"))
    label = SCHEDULED_TASK if "schedule" in details else COMMAND if details.get("source") == "goal" else None
    if text.strip() or images:
        yield make.prompt(text, images, label)
    names = [as_text(file.get("name")) or "a file" for file, image in files if not image]
    names += [f"the skill {as_text(skill.get('name'))}" for skill in objects_in(value.get("skills"))]
    if names:
        yield make.named("files").notice(f"Attached: {', '.join(names)}")


def _injected(value: dict[str, Json], make: EntryMaker) -> Iterator[Event]:
    text, source = value["text"], as_text(dig(value, "metadata", "source"))
    if text.strip() and not (source == "shell" and text.startswith(_SHELL_REPEAT)):
        # Only the message that `/goal` sends has a description; the later ones carry the goal on.
        label = COMMAND if source == "goal" and value.get("description") else _LABELS.get(source, "Context")
        yield make.system(label, text)


def _shell_command(row: Row, make: EntryMaker) -> Iterator[Event]:
    value, code = row.value, row.value.get("exit")
    yield make.system(SHELL_COMMAND, f"!{value['command']}")
    call = COMMON_TOOLS.call(make.named("output"), "shell", {"command": value["command"]})
    call.status = "running" if value.get("status") == "running" else "done" if code == 0 else "error"
    call.text, call.ended_at = as_text(dig(value, "output", "output")), row.time("completed")
    call.view_result = view_result(exit_code=code)
    yield call


def _ending(error: Json, make: EntryMaker) -> Notice:
    is_aborted = dig(error, "type") == "aborted"
    return make.interruption() if is_aborted else make.error(as_text(dig(error, "message")))


def _image(store: Store, file: dict[str, Json]) -> Image | None:
    media_type, uri = as_text(file.get("mime")), as_text(file.get("uri"))
    if not media_type.startswith("image/"):
        return None
    if uri.startswith("data:"):
        return image_at(uri)
    data = store.media(uri.removeprefix(_MEDIA)) if uri.startswith(_MEDIA) else as_text(file.get("data"))
    return Image(media_type, data) if data else None
