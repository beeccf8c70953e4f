"""Turns one stored message into entries.

A message gains calls and has its text amended, so each part has a fixed key: the text has the message's id,
the thoughts or attached files add `#1`, and the calls count from `#2`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reread.files.lines import Record
from reread.model.entries import COMMAND, SHELL_COMMAND, Entry, Json, RawRef, block_key
from reread.model.events import FormerKey
from reread.model.json_values import as_count, as_object, as_text, objects_in, pretty
from reread.model.times import parse_time
from reread.model.usage import Usage, UsageCall
from reread.sources.common.records import EntryEvent, EntryMaker, by_start
from reread.sources.gemini.parts import (
    ACKNOWLEDGEMENT,
    REFERENCED_FILES,
    calls_in,
    images_in,
    is_unknown,
    parts_of,
    text_in,
)
from reread.sources.gemini.tools import FIRST_CALL, call_of

_KINDS = ("user", "gemini", "info", "warning", "error")
_FIGURES = ("input", "cached", "tool", "output", "thoughts")
# Written by Gemini CLI in the model's name.
_STOCK_REPLIES = (
    ACKNOWLEDGEMENT,
    "Got it. Thanks for the context!",
    "Binary content received. Proceeding with analysis.",
)
_INTERRUPTED = "[The previous response was interrupted before it completed.]"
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
class StoredMessage:
    """Holds a message as it stands after all amendments so far."""

    value: dict[str, Json]
    # The record that holds it, and then those that amended it.
    raw: tuple[RawRef, ...]
    where: str
    # What only its neighbours tell of a message in the user's name: that it is a compression's summary, or
    # that Gemini CLI sent it to carry on the prompt before.
    is_summary: bool = False
    is_follow_up: bool = False
    # True while the value is exactly its one raw record.
    is_verbatim: bool = False

    @property
    def can_be_loaded_again(self) -> bool:
        return self.is_verbatim and not (self.is_summary or self.is_follow_up)


def events_of(key: str, stored: StoredMessage) -> list[EntryEvent]:
    message = stored.value
    kind, content = as_text(message.get("type")), message.get("content")
    if not kind or (kind in _KINDS and isinstance(content, (int, float))):
        record = Record(message, pretty(message).encode(), stored.raw[0])
        return [record.notice(key, where=stored.where)]
    make = EntryMaker(key, parse_time(message.get("timestamp")), stored.raw)
    if kind not in _KINDS:
        return make.unknown(kind, message)
    parts = parts_of(content)
    unknown = [part for part in parts if is_unknown(part)]
    events: list[EntryEvent] = [*_entries(stored, [part for part in parts if not is_unknown(part)], make)]
    if kind == "user" and message.get("displayContent") and len(events) == 1:
        events.append(FormerKey(block_key(key, 1), key))
    elif kind == "user" and not (events or unknown) and images_in(parts):
        events.append(FormerKey(key))
    for number, part in enumerate(unknown, 1):
        is_taken = any(isinstance(event, Entry) and event.key == key for event in events)
        maker = make.named(f"part-{number}") if is_taken else make
        events += maker.unknown(part.get("type", next(iter(part))), part, is_block=True)
    return events


def usage_of(name: str, message: dict[str, Json]) -> Iterator[UsageCall]:
    if not (tokens := as_object(message.get("tokens"))):
        return
    sent, cached, tool, output, thoughts = map(as_count, map(tokens.get, _FIGURES))
    uncached = None if sent is None else max(0, sent - (cached or 0)) + (tool or 0)
    usage = Usage(uncached, None if output is None else output + (thoughts or 0), cached)
    if usage.total_tokens is not None:
        at = parse_time(message.get("timestamp"))
        # A copy keeps both the id and the time, and unrelated calls share neither for sure.
        yield UsageCall(f"{name}@{at}", as_text(message.get("model")) or None, at, usage)


def _entries(stored: StoredMessage, parts: list[dict[str, Json]], make: EntryMaker) -> Iterator[Entry]:
    message, text, images = stored.value, text_in(parts), images_in(parts)
    if message["type"] == "gemini":
        yield from _reply(message, parts, make)
    elif message["type"] != "user":
        if text:
            yield make.notice(text, "error" if message["type"] == "error" else "info")
    elif parts and "functionResponse" in parts[0]:
        # What follows a result came from the tool, whose card has the images.
        if text.strip():
            yield make.system("Tool output", text)
    elif stored.is_summary or (is_summary(text) and not stored.is_follow_up):
        yield make.compaction(text)
    elif stored.is_follow_up:
        yield make.system("System", text)
    else:
        label, text, added_label, added = _split(text, text_in(parts_of(message.get("displayContent"))))
        if text.strip() or images:
            yield make.prompt(text, images, label)
            yield from [make.block(1).system(added_label, added)] if added else ()


def _reply(message: dict[str, Json], parts: list[dict[str, Json]], make: EntryMaker) -> Iterator[Entry]:
    make.model = as_text(message.get("model")) or None
    thoughts = []
    for thought in objects_in(message.get("thoughts")):
        subject = as_text(thought.get("subject"))
        thoughts += [subject and f"**{subject}**", as_text(thought.get("description"))]
    thoughts = thoughts or [as_text(part.get("text")) for part in parts if part.get("thought")]
    if thinking := "\n\n".join(filter(None, thoughts)):
        yield make.block(1).thinking(thinking)
    text, images = text_in(parts), images_in(parts)
    if text == _INTERRUPTED:
        yield make.interruption()
    elif text in _STOCK_REPLIES and not message.get("tokens"):
        yield make.system("System", text)
    elif text.strip() or images:
        yield make.message("assistant", text, images)
    for index, call in enumerate(calls_in(message), FIRST_CALL):
        yield call_of(call, make.block(index))


def is_summary(sent: str) -> bool:
    return bool(_SUMMARY.match(sent.lstrip()))


def _split(sent: str, typed: str) -> tuple[str | None, str, str, str]:
    """Returns the label and text of a prompt, and those of what came with it. `typed` is what the interface showed."""
    own, _, files = sent.partition(REFERENCED_FILES)
    context = "\n".join(match[0] for match in _CONTEXT.finditer(own)) if "_context>" in own else ""
    if context and (rest := _CONTEXT.sub("", own).strip()):
        own, typed = rest, _CONTEXT.sub("", typed).strip()
    else:
        context = ""
    opening = own.lstrip()
    if label := by_start(_INJECTED, opening) or ("System" if _LAST_CHANCE in opening[:300] else None):
        return label, sent, "", ""
    if shell := _SHELL.fullmatch(opening):
        return SHELL_COMMAND, "!" + shell[1].replace("\\`", "`"), "Shell output", shell[2].replace("\\`", "`")
    if steering := _STEERING.match(opening):
        return None, steering[1], "", ""
    if files:
        return None, typed or own.rstrip(), "Attached files", f"{files.strip()}\n{context}".strip()
    if typed and typed.strip() != own.strip():
        return COMMAND if typed.startswith("/") else None, typed, "As sent", sent
    return None, own, "Hook" if "<hook_context>" in context else "Session context", context
