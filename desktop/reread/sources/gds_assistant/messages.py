"""Turns one conversation's stored messages into entries.

The plugin merges neighbouring messages, stamps old ones later, and overwrites results. So a key is made from
one block alone, and never from its place, its time or its result.
"""

from collections.abc import Iterator
from dataclasses import replace

import orjson

from reread.files.json_stream import Part
from reread.model import limits
from reread.model.entries import Category, Image, Json, Message, Notice, Role, Status, ToolCall
from reread.model.events import Event
from reread.model.json_values import as_object, as_text, parse_json, pretty
from reread.model.times import parse_time
from reread.sources.calls import Pairing, subject_of
from reread.sources.keys import content_key
from reread.sources.unknown import unknown_record

_UNDO_NOTE = "↩ Reverted: "
_CONTROL_TEXTS = ("__tool_approved__:", "__tool_denied__:")
_CALLS = ("tool_use", "server_tool_use", "advisor_tool_use")
_RESULTS = ("tool_result", "advisor_tool_result", "web_search_tool_result")
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
# By the end of a tool's name.
_CATEGORIES: dict[tuple[str, ...], Category] = {
    ("-read", "-get", "-list"): "read",
    ("-create", "-update", "-delete"): "edit",
    ("-search",): "search",
    ("web_search",): "web",
}


class MessageReader:
    def __init__(self, conversation: str) -> None:
        self._conversation = conversation
        self._count = 0
        self._occurrences: dict[str, int] = {}
        self._pairing = Pairing()

    def message(self, part: Part) -> list[Event]:
        self._count += 1
        message = as_object(part.value)
        role, content = _ROLES.get(as_text(message.get("role"))), message.get("content")
        if role is None or not isinstance(content, (str, list)):
            key = content_key(part.data, self._occurrences)
            return [part.notice(key, f"Message {self._count} of {self._conversation}", "it is not a message")]
        if role == "assistant":
            self._pairing.give_up()
        at = parse_time(message.get("ts"))
        events: list[Event] = []
        for block in content if isinstance(content, list) else [content]:
            for event in self._block(block, role, at, part):
                last = events[-1] if events else None
                if isinstance(event, Message) and not event.text and isinstance(last, Message):
                    events[-1] = replace(last, images=last.images + event.images)
                else:
                    events.append(event)
        return events

    def damaged_field(self, name: str, part: Part) -> Notice:
        return part.notice(self._key("field", name), f'The "{name}" of {self._conversation}', "")

    def _block(self, block: Json, role: Role, at: int | None, part: Part) -> Iterator[Event]:
        fields = {"type": "text", "text": block} if isinstance(block, str) else as_object(block)
        kind, text, raw = as_text(fields.get("type")), fields.get("text"), (part.raw,)
        if kind == "text" and isinstance(text, str):
            if role == "user" and text.startswith(_UNDO_NOTE):
                yield Notice(key=self._key(role, text), at=at, text=text, tone="revert", raw=raw)
            elif text.strip() and not (role == "user" and text.startswith(_CONTROL_TEXTS)):
                yield Message(key=self._key(role, text), at=at, role=role, text=text, raw=raw)
        elif kind == "image" and (image := _image(as_object(fields.get("source")))):
            key = self._key("image", image.url or image.data)
            yield Message(key=key, at=at, role=role, images=(image,), raw=raw)
        elif kind in _CALLS:
            yield self._pairing.call(self._call(fields, at, part))
        elif kind in _RESULTS:
            call_id = as_text(fields.get("tool_use_id"))
            event = self._pairing.result(call_id, self._key("result", call_id), _result(fields), part.raw)
            yield replace(event, at=at) if isinstance(event, ToolCall) else event
        elif kind in ("text", "image", ""):
            where = f"A block in message {self._count} of {self._conversation}"
            yield replace(part.notice(self._key("block", block), where, "it has the wrong shape"), at=at)
        else:
            yield from unknown_record(
                kind, block, key=self._key("block", block), at=at, raw=raw, is_block=True
            )

    def _call(self, block: dict[str, Json], at: int | None, part: Part) -> ToolCall:
        call_id, stored_name = as_text(block.get("id")), as_text(block.get("name"))
        # PHP writes an empty object as an empty list.
        arguments = block.get("input") or {}
        return ToolCall(
            key=self._key("call", call_id, stored_name, arguments),
            at=at,
            name=stored_name.replace("__", "/", 1) or block["type"],
            category=next(
                (kind for ends, kind in _CATEGORIES.items() if stored_name.endswith(ends)), "other"
            ),
            call_id=call_id or None,
            input=arguments,
            subject=subject_of(arguments),
            raw=(part.raw,),
        )

    def _key(self, *unchanging: Json) -> str:
        return content_key(orjson.dumps(unchanging, option=orjson.OPT_SORT_KEYS), self._occurrences)


def _image(source: dict[str, Json]) -> Image | None:
    if data := as_text(source.get("data")):
        return Image(as_text(source.get("media_type")), data=data)
    return Image(url=url) if (url := as_text(source.get("url"))) else None


def _result(block: dict[str, Json]) -> dict[str, Json]:
    stored = block.get("content")
    try:
        value = parse_json(stored.encode()) if isinstance(stored, str) else stored
    except ValueError:
        value = stored
    if isinstance(value, (dict, list)) and not limits.is_nested_too_deeply(value):
        text = pretty(value)
    else:
        text = as_text(value) or as_text(stored)
    # A tool that runs at the model's provider reports failure in its content.
    is_error = block.get("is_error") is True or as_text(as_object(stored).get("type")).endswith("_error")
    return {"text": text, "status": _status(as_object(value), is_error)}


def _status(result: dict[str, Json], is_error: bool) -> Status:
    error = as_text(result.get("error"))
    if not is_error:
        return "pending" if result.get("status") == "pending_approval" else "done"
    if error == "User denied this action":
        return "denied"
    return "skipped" if error.startswith("skipped — ") else "error"
