"""What was said. Most of it is written twice: as the model saw it, and as the interface showed it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from xxhash import xxh3_64_hexdigest

from reread.model.entries import Image, Json, Message, Thinking
from reread.model.events import Event, Patch
from reread.sources.codex.line import Line
from reread.sources.data_urls import image_at
from reread.sources.json_values import as_list, as_object, as_text

Voice = Literal["user", "assistant", "system", "thinking"]
_TEXT_BLOCKS = ("input_text", "output_text", "text", "Text", "summary_text")
_IMAGE_BLOCKS = ("input_image", "image")
_UNSHOWN_BLOCKS = ("encrypted_content", "local_image", "skill", "mention")
_IMAGE_FRAME = re.compile(r"</?image(?: [^>\n]*)?>")
_INJECTED = {
    "# AGENTS.md instructions": "Instructions",
    "<user_instructions>": "Instructions",
    "<environment_context>": "Context",
    "<turn_aborted>": "Interruption",
    "<user_shell_command>": "Shell command",
    "<subagent_notification>": "From a subagent",
    "<skill>": "Skill",
}


@dataclass(slots=True)
class Content:
    texts: list[str] = field(default_factory=list)
    images: tuple[Image, ...] = ()
    is_faulty: bool = False


def content_of(body: Json) -> Content:
    """Text, one block or a list of blocks."""
    content = Content()
    for block in body if type(body) is list else [body]:
        fields = {"type": "text", "text": block} if type(block) is str else as_object(block)
        kind = fields.get("type")
        if kind in _TEXT_BLOCKS and type(text := fields.get("text")) is str:
            if not _IMAGE_FRAME.fullmatch(text):
                content.texts.append(text)
        elif kind in _IMAGE_BLOCKS:
            if url := as_text(fields.get("image_url")):
                content.images += (image_at(url),)
        elif kind not in _UNSHOWN_BLOCKS:
            content.is_faulty = True
    return content


@dataclass(slots=True)
class Messages:
    """Shows a message the first time that any kind of record has it. Its field is checkpoint state."""

    # By voice and text, in this turn: the entries' keys, and how often each kind of record has said it.
    said: dict[str, tuple[list[str], dict[str, int]]] = field(default_factory=dict)

    def end_turn(self) -> None:
        self.said.clear()

    def of_item(self, line: Line) -> Iterator[Event]:
        payload = line.payload
        role = payload.get("role")
        if payload["type"] == "reasoning":
            yield from self._thoughts(line, "item", payload.get("summary"))
            return
        content = content_of(payload.get("content"))
        if payload["type"] == "agent_message":
            yield from self._say(line, "item", "system", content, "From another agent")
        elif role in ("developer", "system"):
            yield from self._say(line, "item", "system", content, "Instructions")
        elif role == "user":
            yield from self._user(line, "item", content)
        elif role == "assistant":
            yield from self._say(line, "item", "assistant", content)
        else:
            yield line.unreadable("its role is unknown")
            return
        if content.is_faulty:
            yield line.unreadable("a block has an unknown type or shape")

    def of_event(self, line: Line) -> Iterator[Event]:
        payload = line.payload
        text = payload.get("text" if payload["type"] == "agent_reasoning" else "message")
        if type(text) is not str:
            yield line.unreadable("it has no text")
        elif payload["type"] == "user_message":
            images = tuple(image_at(url) for url in as_list(payload.get("images")) if as_text(url))
            yield from self._user(line, "event", Content([text], images))
        else:
            voice: Voice = "assistant" if payload["type"] == "agent_message" else "thinking"
            yield from self._say(line, "event", voice, Content([text]))

    def of_completed(self, line: Line, item: dict[str, Json]) -> Iterator[Event]:
        if item["type"] == "UserMessage":
            yield from self._user(line, "completed", content_of(item.get("content")))
        elif item["type"] == "AgentMessage":
            yield from self._say(line, "completed", "assistant", content_of(item.get("content")))
        else:
            yield from self._thoughts(line, "completed", item.get("summary_text"))

    def _thoughts(self, line: Line, origin: str, summary: Json) -> Iterator[Event]:
        for text in content_of(summary).texts:
            yield from self._say(line, origin, "thinking", Content([text]))

    def _user(self, line: Line, origin: str, content: Content) -> Iterator[Event]:
        typed = []
        for text in content.texts:
            if label := next((label for start, label in _INJECTED.items() if text.startswith(start)), None):
                yield from self._say(line, origin, "system", Content([text]), label)
            else:
                typed.append(text)
        yield from self._say(line, origin, "user", Content(typed, content.images))

    def _say(
        self, line: Line, origin: str, voice: Voice, content: Content, label: str | None = None
    ) -> Iterator[Event]:
        text, images = "\n".join(content.texts), content.images
        # The kinds of record join a message's blocks differently.
        words = "".join(text.split())
        if not words and not images:
            return
        name = f"{voice}:{xxh3_64_hexdigest(words.encode())}"
        keys, counts = self.said.setdefault(name, ([], {}))
        counts[origin] = counts.get(origin, 0) + 1
        if counts[origin] <= len(keys):
            yield Patch(keys[counts[origin] - 1], {"images": images} if images else {}, line.record.raw)
            return
        place = line.place(name)
        keys.append(place["key"])
        # Older files do not mark where a turn ends.
        if voice == "user":
            self.said = {name: self.said[name]}
            line.keys.start_turn(place["key"])
        elif voice == "assistant":
            self.said = {each: told for each, told in self.said.items() if not each.startswith("user:")}
        if voice == "thinking":
            yield Thinking(**place, text=text, model=line.model)
        else:
            model = line.model if voice == "assistant" else None
            yield Message(**place, role=voice, text=text, images=images, label=label, model=model)
