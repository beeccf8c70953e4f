"""Reads what OpenClaw adds to Pi's messages: wrappers, machine turns, delivery mirrors and subagents."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from xxhash import xxh3_64_hexdigest

from reread.model.entries import Json
from reread.model.events import Event, FormerKey
from reread.model.json_values import as_list, as_object, as_text, dig, objects_in
from reread.model.times import parse_time
from reread.sources.common.records import EntryMaker
from reread.sources.openclaw.prompts import label_of, split_context, unwrap_prompt, unwrap_reply
from reread.sources.pi_format.edits import recorded_changes
from reread.sources.pi_format.entries import (
    Content,
    EntryReader,
    PiRecord,
    blocks_of,
    command_result,
    content_of,
    new_call,
    status_of,
)

_SILENT_REPLIES = ("NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP")
_RELAYS = ("automation-result", "acp-runtime")
_OPENING_CHARACTERS = 300
_ABORTED = re.compile(r"(?:.* )?aborted\.?(?: \|.*)?", re.IGNORECASE)
_SPAWNED = re.compile(r'\{\s*"status"\s*:\s*"accepted"\s*,\s*"childSessionKey"\s*:\s*"([^"\\]+)"')


@dataclass
class OpenClawEntries(EntryReader):
    # Digests of the turn's latest reply, whole and block by block: what a mirror may repeat.
    replied: list[str] = field(default_factory=list)
    has_typed_prompt: bool = False
    first_reply: str | None = None
    # Several kinds of record can tell of one failure.
    has_shown_failure: bool = False

    @property
    def opening(self) -> str | None:
        """Returns the first reply if nobody typed anything, since it says more than a machine's prompt."""
        return None if self.has_typed_prompt else self.first_reply

    def end_turn(self) -> None:
        self.replied, self.has_shown_failure = [], False

    def events(self, item: PiRecord) -> Iterator[Event]:
        if item.value.get("customType") == "openclaw:prompt-error" and not item.record.damage:
            return self._failure(item, as_text(dig(item.value, "data", "error")))
        return super().events(item)

    def extension_message(self, item: PiRecord, fields: dict[str, Json]) -> Iterator[Event]:
        kind = fields.get("customType")
        if kind == "openclaw.nested-tool.v1":
            return self._nested_call(item, as_object(fields.get("details")))
        if kind == "run-failed-before-reply":
            return self._failure(item, as_text(fields.get("content")))
        if kind == "openclaw:turn-aborted":
            return self._failure(item, "aborted")
        return super().extension_message(item, fields)

    def prompt(self, item: PiRecord, content: Content) -> Iterator[Event]:
        self.end_turn()
        context, text = split_context(unwrap_prompt(content.text))
        if context and not text and not content.images:
            yield item.system("Context", context)
        elif text or content.images:
            label = label_of(item.body, text)
            self.has_typed_prompt |= bool(text) and not label
            yield item.prompt(text, content.images, label)
            if context:
                yield item.named("context").system("Context", context)
        if attachments := _attachments(item.body):
            yield item.block(content.block_count + 1).notice(f"Attached: {', '.join(attachments)}")

    def assistant(self, item: PiRecord) -> Iterator[Event]:
        message = item.body
        blocks = [as_object(block) for block in blocks_of(message.get("content"))]
        cleaned = (unwrap_reply(as_text(block.get("text"))).strip() for block in blocks)
        texts = [text for text in cleaned if text]
        whole = "\n".join(texts)
        writer = message.get("model") if message.get("provider") == "openclaw" else None
        if writer == "gateway-injected":
            if whole:
                yield item.notice(whole)
        elif writer == "delivery-mirror":
            if _digest(whole) not in self.replied:
                yield from self.reply(item, None)
        else:
            if texts:
                self.replied = [_digest(text) for text in dict.fromkeys([whole, *texts])]
            self.has_shown_failure = message.get("stopReason") in ("error", "aborted")
            # OpenClaw's other writers, such as `automation-result`, are not models.
            yield from self.reply(item, None) if writer in _RELAYS else super().assistant(item)

    def reply_text(self, make: EntryMaker, text: str) -> Iterator[Event]:
        text = unwrap_reply(text)
        if text.strip() in _SILENT_REPLIES:
            yield replace(make.system("Silent reply", text), model=make.model)
        else:
            self.first_reply = self.first_reply or text.strip()[:_OPENING_CHARACTERS] or None
            yield from super().reply_text(make, text)

    def child_of(self, details: dict[str, Json], output: str) -> str | None:
        spawned = _SPAWNED.match(output)
        return as_text(details.get("childSessionKey")) or (spawned[1] if spawned else None)

    def _failure(self, item: PiRecord, error: str) -> Iterator[Event]:
        if self.has_shown_failure:
            yield FormerKey(item.key)
        elif _ABORTED.fullmatch(error):
            yield item.interruption()
        else:
            yield item.error(error)
        self.has_shown_failure = True

    def _nested_call(self, item: PiRecord, made: dict[str, Json]) -> Iterator[Event]:
        """Shows a call that the model made through `tool_call` or a script, which is stored with its result."""
        result = as_object(made.get("result"))
        content, details = content_of(item, result.get("content")), as_object(result.get("details"))
        name, item.model = as_text(made.get("toolName")) or "Tool", self.model
        call = new_call(item, name, made.get("input"), made.get("toolCallId"))
        call.text, call.images = content.text, content.images
        call.status = status_of(made.get("isError"), details)
        call.view_result = command_result(details, content.text, call.status)
        call.at, call.ended_at = parse_time(made.get("startedAt")) or item.at, item.at
        call.child = self.child_of(details, content.text)
        if call.changes:
            recorded = recorded_changes(name.lower(), call.changes[0].path, details)
            call.changes = () if call.status != "done" else call.changes if recorded is None else recorded
        yield call
        yield from content.others


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())


def _attachments(message: dict[str, Json]) -> list[str]:
    """Names a prompt's attachments. The files lie outside the transcript's folder, and are never opened."""
    paths = as_list(message.get("MediaPaths")) or [message.get("MediaPath")]
    types = as_list(message.get("MediaTypes")) or [message.get("MediaType")]
    media = objects_in(dig(message, "__openclaw", "media"))
    pairs = [(entry.get("path") or entry.get("url"), entry.get("contentType")) for entry in media]
    return [
        f"{path} ({media_type})" if as_text(media_type) else str(path)
        for path, media_type in pairs or zip_longest(paths, types)
        if as_text(path)
    ]
