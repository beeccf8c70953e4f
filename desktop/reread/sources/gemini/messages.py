"""Turns one stored message into entries.

A message gains calls and has its text amended, so each part has a fixed key: the text has the message's id,
the thoughts or attached files add `#1`, and the calls count from `#2`.
"""

from collections.abc import Iterator
from dataclasses import replace

from reread.model.entries import (
    COMPACTION,
    Divider,
    Entry,
    Image,
    Json,
    Message,
    Notice,
    RawRef,
    Thinking,
    block_key,
)
from reread.model.times import parse_time
from reread.model.usage import Usage, UsageCall
from reread.sources.gemini.parts import images_in, parts_of, text_in
from reread.sources.gemini.tools import call_of
from reread.sources.json_values import as_count, as_list, as_object, as_text, pretty
from reread.sources.lines import unreadable_notice

_FIRST_CALL = 2
_KINDS = ("user", "gemini", "info", "warning", "error")
_REFERENCED_FILES = "--- Content from referenced files ---"
_SUMMARY = "<state_snapshot>"
# Sent in the user's name, by how they begin.
_INJECTED = {
    "<session_context>": "Session context",
    "<hook_context>": "Hook",
    "System: Please continue.": "System",
}


def entries_of(key: str, message: dict[str, Json], raw: tuple[RawRef, ...], where: str) -> list[Entry]:
    kind, content = as_text(message.get("type")), message.get("content")
    if kind not in _KINDS or isinstance(content, (int, float)):
        reason = f'its type "{kind:.40}" is unknown, or it has the wrong shape'
        return [unreadable_notice(key, where, reason, pretty(message).encode(), raw[0])]
    place: dict[str, Json] = {"at": parse_time(message.get("timestamp")), "raw": raw}
    parts = parts_of(content)
    text, images = text_in(parts), images_in(parts)
    if kind == "gemini":
        return list(_reply(key, message, parts, place))
    if kind == "user":
        return list(_prompt(key, text, text_in(parts_of(message.get("displayContent"))), images, place))
    return [Notice(**place, key=key, text=text, tone="error" if kind == "error" else "info")] if text else []


def usage_of(name: str, message: dict[str, Json]) -> Iterator[UsageCall]:
    tokens = as_object(message.get("tokens"))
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
    return as_object(message["toolCalls"][int(index) - _FIRST_CALL])


def _prompt(
    key: str, sent: str, typed: str, images: tuple[Image, ...], place: dict[str, Json]
) -> Iterator[Entry]:
    """A message of tool results alone has no text, and gives nothing: the calls hold the same."""
    opening = sent.lstrip()
    if opening.startswith(_SUMMARY):
        yield Divider(**place, key=key, divider=COMPACTION, text=sent)
    elif label := next((label for start, label in _INJECTED.items() if opening.startswith(start)), None):
        yield Message(**place, key=key, role="system", label=label, text=sent)
    elif opening or images:
        own, _, files = sent.partition(_REFERENCED_FILES)
        yield Message(
            **place, key=key, role="user", text=typed or (own.rstrip() if files else sent), images=images
        )
        if added := files.strip() or (sent if typed and typed != sent else ""):
            label = "Attached files" if files else "As sent"
            yield Message(**place, key=block_key(key, 1), role="system", label=label, text=added)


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
    if text.strip() or images:
        yield Message(**place, key=key, role="assistant", text=text, images=images)
    calls = as_list(message.get("toolCalls")) or [
        part["functionCall"] for part in parts if "functionCall" in part
    ]
    for index, call in enumerate(calls, _FIRST_CALL):
        yield replace(call_of(block_key(key, index), as_object(call)), **place)
