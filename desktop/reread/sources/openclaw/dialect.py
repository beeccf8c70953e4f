"""What OpenClaw adds to Pi's messages: wrappers, machine turns, delivery mirrors and subagents."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from xxhash import xxh3_64_hexdigest

from reread.model.entries import Json, Message, Notice
from reread.model.events import Event
from reread.sources.json_values import as_list, as_object, as_text
from reread.sources.openclaw.wrappers import machine_label, unwrap_prompt, unwrap_reply
from reread.sources.pi_format.entries import Content, EntryReader, Item, blocks_of

_SILENT_REPLIES = ("NO_REPLY", "HEARTBEAT_OK")
_OPENING_CHARACTERS = 300
_SPAWNED = re.compile(r'\{\s*"status"\s*:\s*"accepted"\s*,\s*"childSessionKey"\s*:\s*"([^"\\]+)"')


@dataclass
class OpenClawEntries(EntryReader):
    # Digests of the turn's latest reply, whole and block by block: what a mirror may repeat.
    replied: list[str] = field(default_factory=list)
    has_typed_prompt: bool = False
    first_reply: str | None = None

    @property
    def opening(self) -> str | None:
        """Where nobody typed anything, the first reply says more than a machine's prompt."""
        return None if self.has_typed_prompt else self.first_reply

    def end_turn(self) -> None:
        self.replied = []

    def prompt(self, item: Item, content: Content) -> Iterator[Event]:
        self.end_turn()
        text = unwrap_prompt(content.text)
        label = machine_label(text)
        if as_object(item.message.get("provenance")).get("kind") == "inter_session":
            label = label or "From another session"
        if text or content.images:
            self.has_typed_prompt |= bool(text) and not label
            yield Message(
                **item.place(),
                role="system" if label else "user",
                label=label,
                text=text,
                images=content.images,
            )
        if attachments := _attachments(item.message):
            yield Notice(**item.place(content.block_count + 1), text=f"Attached: {', '.join(attachments)}")

    def assistant(self, item: Item) -> Iterator[Event]:
        message = item.message
        blocks = [as_object(block) for block in blocks_of(message.get("content"))]
        cleaned = (unwrap_reply(as_text(block.get("text"))).strip() for block in blocks)
        texts = [text for text in cleaned if text]
        whole = "\n".join(texts)
        writer = message.get("model") if message.get("provider") == "openclaw" else None
        if writer == "gateway-injected":
            if whole:
                yield Notice(**item.place(), text=whole)
        elif writer == "delivery-mirror":
            if _digest(whole) not in self.replied:
                yield from self.reply(item, None)
        else:
            if texts:
                self.replied = [_digest(text) for text in dict.fromkeys([whole, *texts])]
            yield from super().assistant(item)

    def reply_text(self, item: Item, index: int, text: str, model: str | None) -> Iterator[Event]:
        text = unwrap_reply(text)
        if text.strip() in _SILENT_REPLIES:
            yield Message(**item.place(index), role="system", label="Silent reply", text=text, model=model)
        else:
            self.first_reply = self.first_reply or text.strip()[:_OPENING_CHARACTERS] or None
            yield from super().reply_text(item, index, text, model)

    def child_of(self, details: dict[str, Json], output: str) -> str | None:
        spawned = _SPAWNED.match(output)
        return as_text(details.get("childSessionKey")) or (spawned[1] if spawned else None)


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())


def _attachments(message: dict[str, Json]) -> list[str]:
    """Only their names: the files lie outside the transcript's folder, and are never opened."""
    paths = as_list(message.get("MediaPaths")) or [message.get("MediaPath")]
    types = as_list(message.get("MediaTypes")) or [message.get("MediaType")]
    media = [as_object(entry) for entry in as_list(as_object(message.get("__openclaw")).get("media"))]
    pairs = [(entry.get("path") or entry.get("url"), entry.get("contentType")) for entry in media]
    return [
        f"{path} ({media_type})" if as_text(media_type) else str(path)
        for path, media_type in pairs or zip_longest(paths, types)
        if as_text(path)
    ]
