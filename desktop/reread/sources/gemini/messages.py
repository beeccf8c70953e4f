"""Turns one stored message into entries.

A message gains calls and has its text amended, so each part has a fixed key: the text has the message's id,
the thoughts or attached files add `#1`, and the calls count from `#2`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reread.files.lines import unreadable_notice
from reread.model.entries import (
    COMPACTION,
    Divider,
    Entry,
    Json,
    Message,
    Notice,
    RawRef,
    Thinking,
    block_key,
)
from reread.model.events import FormerKey, UnknownType
from reread.model.json_values import as_count, as_list, as_object, as_text, pretty
from reread.model.times import parse_time
from reread.model.usage import Usage, UsageCall
from reread.sources.gemini.parts import calls_in, images_in, is_unknown, parts_of, text_in
from reread.sources.gemini.prompts import prompt_entries
from reread.sources.gemini.tools import call_of
from reread.sources.unknown import unknown_record

_FIRST_CALL = 2
_KINDS = ("user", "gemini", "info", "warning", "error")
ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
# Written by Gemini CLI in the model's name.
_STOCK_REPLIES = (
    ACKNOWLEDGEMENT,
    "Got it. Thanks for the context!",
    "Binary content received. Proceeding with analysis.",
)
_INTERRUPTED = "[The previous response was interrupted before it completed.]"
Note = UnknownType | FormerKey


@dataclass(slots=True)
class Stored:
    value: dict[str, Json]
    # The record that holds it, and then those that amended it.
    raw: tuple[RawRef, ...]
    where: str
    # What only its neighbours tell of a message in the user's name: that it is a compression's summary, or
    # that Gemini CLI sent it to carry on the prompt before.
    is_summary: bool = False
    is_follow_up: bool = False


def events_of(key: str, stored: Stored) -> Sequence[Entry | Note]:
    message, raw = stored.value, stored.raw
    kind, content = as_text(message.get("type")), message.get("content")
    if not kind or (kind in _KINDS and isinstance(content, (int, float))):
        return [
            unreadable_notice(key, stored.where, "it has the wrong shape", pretty(message).encode(), raw[0])
        ]
    place: dict[str, Json] = {"at": parse_time(message.get("timestamp")), "raw": raw}
    if kind not in _KINDS:
        return unknown_record(kind, message, key=key, **place)
    parts = parts_of(content)
    unknown = [part for part in parts if is_unknown(part)]
    known = [part for part in parts if not is_unknown(part)] if unknown else parts
    events: list[Entry | Note] = [*_entries(key, stored, known, place)]
    if kind == "user" and message.get("displayContent") and len(events) == 1:
        events.append(FormerKey(block_key(key, 1), key))
    elif kind == "user" and not (events or unknown) and images_in(parts):
        events.append(FormerKey(key))
    for number, part in enumerate(unknown, 1):
        is_taken = any(isinstance(event, Entry) and event.key == key for event in events)
        part_key = f"{key}#part-{number}" if is_taken else key
        events += unknown_record(
            part.get("type", next(iter(part))), part, key=part_key, **place, is_block=True
        )
    return events


def usage_of(name: str, message: dict[str, Json]) -> Iterator[UsageCall]:
    if not (tokens := as_object(message.get("tokens"))):
        return
    sent, cached, tool, output, thoughts = (
        as_count(tokens.get(figure)) for figure in ("input", "cached", "tool", "output", "thoughts")
    )
    usage = Usage(
        None if sent is None else max(0, sent - (cached or 0)) + (tool or 0),
        None if output is None else output + (thoughts or 0),
        cached,
    )
    if usage.total_tokens is not None:
        at = parse_time(message.get("timestamp"))
        # A copy keeps both the id and the time, and unrelated calls share neither for sure.
        yield UsageCall(f"{name}@{at}", as_text(message.get("model")) or None, at, usage)


def stored_call(key: str, record: Json) -> dict[str, Json]:
    """The call with this key, from a raw record that is its message or lists it."""
    name, _, index = key.rpartition("#")
    listed = as_list(as_object(record.get("$set", record)).get("messages"))
    message = next(each for each in map(as_object, reversed([record, *listed])) if each.get("id") == name)
    return calls_in(message)[int(index) - _FIRST_CALL]


def _entries(
    key: str, stored: Stored, parts: list[dict[str, Json]], place: dict[str, Json]
) -> Iterator[Entry]:
    message = stored.value
    if message["type"] == "gemini":
        yield from _reply(key, message, parts, place)
        return
    text, images = text_in(parts), images_in(parts)
    if message["type"] != "user":
        if text:
            yield Notice(**place, key=key, text=text, tone="error" if message["type"] == "error" else "info")
    elif parts and "functionResponse" in parts[0]:
        # What follows a result came from the tool, whose card has the images.
        if text.strip():
            yield Message(**place, key=key, role="system", label="Tool output", text=text)
    elif stored.is_summary:
        yield Divider(**place, key=key, divider=COMPACTION, text=text)
    elif stored.is_follow_up:
        yield Message(**place, key=key, role="system", label="System", text=text)
    else:
        yield from prompt_entries(key, text, text_in(parts_of(message.get("displayContent"))), images, place)


def _reply(
    key: str, message: dict[str, Json], parts: list[dict[str, Json]], place: dict[str, Json]
) -> Iterator[Entry]:
    place = place | {"model": as_text(message.get("model")) or None}
    thoughts = [
        "\n\n".join(filter(None, (subject and f"**{subject}**", as_text(thought.get("description")))))
        for thought in map(as_object, as_list(message.get("thoughts")))
        for subject in [as_text(thought.get("subject"))]
    ] or [as_text(part.get("text")) for part in parts if part.get("thought")]
    if any(thoughts):
        yield Thinking(**place, key=block_key(key, 1), text="\n\n".join(filter(None, thoughts)))
    text, images = text_in(parts), images_in(parts)
    if text == _INTERRUPTED:
        yield Notice(key=key, at=place["at"], raw=place["raw"], text="The reply was interrupted.")
    elif text in _STOCK_REPLIES and not message.get("tokens"):
        yield Message(key=key, at=place["at"], raw=place["raw"], role="system", label="System", text=text)
    elif text.strip() or images:
        yield Message(**place, key=key, role="assistant", text=text, images=images)
    for index, call in enumerate(calls_in(message), _FIRST_CALL):
        yield call_of(block_key(key, index), call, place)
