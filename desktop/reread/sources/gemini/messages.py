"""Turns one stored message into entries.

A message gains calls and has its text amended, so each part has a fixed key: the text has the message's id,
the thoughts or attached files add `#1`, and the calls count from `#2`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reread.files.lines import unreadable_notice
from reread.model.entries import (
    COMMAND,
    COMPACTION,
    SHELL_COMMAND,
    Divider,
    Entry,
    Image,
    Json,
    Message,
    Notice,
    RawRef,
    Role,
    Thinking,
    block_key,
)
from reread.model.events import FormerKey, UnknownType
from reread.model.json_values import as_count, as_list, as_object, as_text, pretty
from reread.model.times import parse_time
from reread.model.usage import Usage, UsageCall
from reread.sources.common.records import unknown_record
from reread.sources.gemini.parts import calls_in, images_in, is_unknown, parts_of, text_in
from reread.sources.gemini.tools import call_of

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
REFERENCED_FILES = "--- Content from referenced files ---"
_SUMMARY = re.compile(r"(?:```\w*\s*|<scratchpad>.*?</scratchpad>\s*)?<state_snapshot>", re.DOTALL)
# By how they begin.
_INJECTED = {
    "<session_context>": "Session context",
    "This is the Gemini CLI. We are setting up the context": "Session context",
    "- **Workspace Directories:**": "Session context",
    "<hook_context>": "Hook",
    "Here is the user's editor context as a JSON object.": "Editor context",
    "Here is a summary of changes in the user's editor context": "Editor context",
    "Background execution update:\n": "Background command",
    "System: Please continue.": "System",
    "System: Potential loop detected.": "System",
    "[System: You ": "System",
    "User has manually exited Plan Mode. Switching to": "System",
}
_INJECTED_STARTS = tuple(_INJECTED)
_LAST_CHANCE = "You have one final chance to complete the task with a short grace period."
_CONTEXT = re.compile(r"<(session_context|hook_context)>.*?</\1>", re.DOTALL)
_SHELL = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)\n```",
    re.DOTALL,
)
_STEERING = re.compile(
    r"User (?:steering update|hints):\n<user_input>\n(.*)\n</user_input>\s*Internal", re.DOTALL
)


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
    # True while the value is exactly its one raw record, from which it can be loaded again.
    is_verbatim: bool = False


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


def is_summary(sent: str) -> bool:
    return bool(_SUMMARY.match(sent.lstrip()))


def prompt_entries(
    key: str, sent: str, typed: str, images: tuple[Image, ...], place: dict[str, Json]
) -> Iterator[Entry]:
    """`typed` is what the interface showed, if that differs. Tool results alone give nothing."""
    if is_summary(sent):
        yield Divider(**place, key=key, divider=COMPACTION, text=sent)
        return
    label, text, added_label, added = _split(sent, typed)
    if text.strip() or images:
        role: Role = "system" if label else "user"
        yield Message(**place, key=key, role=role, label=label, text=text, images=images)
        if added:
            yield Message(**place, key=block_key(key, 1), role="system", label=added_label, text=added)


def _split(sent: str, typed: str) -> tuple[str | None, str, str, str]:
    """The label and text of the message itself, and those of what came with it."""
    own, _, files = sent.partition(REFERENCED_FILES)
    context = "\n".join(match[0] for match in _CONTEXT.finditer(own)) if "_context>" in own else ""
    if context and (rest := _CONTEXT.sub("", own).strip()):
        own, typed = rest, _CONTEXT.sub("", typed).strip()
    else:
        context = ""
    opening = own.lstrip()
    if opening.startswith(_INJECTED_STARTS):
        return next(label for start, label in _INJECTED.items() if opening.startswith(start)), sent, "", ""
    if _LAST_CHANCE in opening[:300]:
        return "System", sent, "", ""
    if shell := _SHELL.fullmatch(opening):
        return SHELL_COMMAND, "!" + shell[1].replace("\\`", "`"), "Shell output", shell[2].replace("\\`", "`")
    if steering := _STEERING.match(opening):
        return None, steering[1], "", ""
    if files:
        return None, typed or own.rstrip(), "Attached files", f"{files.strip()}\n{context}".strip()
    if typed and typed.strip() != own.strip():
        return COMMAND if typed.startswith("/") else None, typed, "As sent", sent
    return None, own, "Hook" if "<hook_context>" in context else "Session context", context
