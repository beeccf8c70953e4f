"""Wraps one line of a rollout with its keys, reads its content blocks, and merges the records of a compaction."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from reread.files.lines import Record
from reread.model.entries import Image, Json, Message, Notice
from reread.model.events import Event, FormerKey
from reread.model.json_values import as_object, as_text
from reread.sources.common.records import EntryEvent, EntryMaker, Images, content_key, image_at

_TEXT_BLOCKS = ("input_text", "output_text", "text", "Text", "summary_text", "reasoning_text", "inputText")
_IMAGE_BLOCKS = ("input_image", "image", "inputImage")
_UNSHOWN_BLOCKS = ("encrypted_content", "local_image", "local_audio", "skill", "mention")
_IMAGE_FRAME = re.compile(r"</?image(?: [^>\n]*)?>")


@dataclass(slots=True)
class Keys:
    """Makes each key from what was said and the prompts before it. It leaves out times, which a fork renews."""

    prompt: str = ""
    occurrences: dict[str, int] = field(default_factory=dict)

    def next(self, *words: str) -> str:
        return content_key("\n".join((self.prompt, *words)).encode(), self.occurrences)

    def start_turn(self, prompt: str) -> None:
        self.prompt, self.occurrences = prompt, {}


@dataclass(slots=True)
class RolloutLine:
    """Holds one line of a rollout, with what is needed to make its entries."""

    record: Record
    payload: dict[str, Json]
    at: int | None
    model: str | None
    keys: Keys

    def make(self, *words: str) -> EntryMaker:
        """Returns the maker of an entry with a new key, which the words go into."""
        return EntryMaker(self.keys.next(*words), self.at, (self.record.raw,), self.model)

    def unknown(self, value: Json, word: str = "unknown", *, is_block: bool = False) -> list[EntryEvent]:
        return self.make(word).unknown(value.get("type"), value, is_block=is_block)

    def unreadable(self, reason: str = "") -> Notice:
        return self.record.notice(self.keys.next("unreadable"), reason)


@dataclass(slots=True)
class Blocks:
    texts: list[str] = field(default_factory=list)
    images: Images = ()
    # Blocks of a type that is not known.
    unknown: tuple[dict[str, Json], ...] = ()
    # True if a block has no type, or a known one and the wrong shape.
    is_faulty: bool = False


def content_of(body: Json) -> Blocks:
    """Reads text, one block or a list of blocks."""
    content = Blocks()
    for block in body if type(body) is list else [body]:
        fields = {"type": "text", "text": block} if type(block) is str else as_object(block)
        kind = fields.get("type")
        if kind in _TEXT_BLOCKS and type(text := fields.get("text")) is str:
            if not _IMAGE_FRAME.fullmatch(text):
                content.texts.append(text)
        elif kind in _IMAGE_BLOCKS:
            if url := as_text(fields.get("image_url") or fields.get("imageUrl")):
                content.images += (image_at(url),)
            elif data := as_text(fields.get("data")):
                content.images += (Image(as_text(fields.get("mimeType")), data),)
        elif kind in _TEXT_BLOCKS or not as_text(kind):
            content.is_faulty = True
        elif kind not in _UNSHOWN_BLOCKS:
            content.unknown += (fields,)
    return content


@dataclass(slots=True)
class Compactions:
    """Draws one divider for the several records of a compaction, with the reply that was its summary."""

    # The kind of record that drew the latest divider, until its twin or anything else is shown.
    drawn_by: str | None = None
    # True once the interface has told of a reply before the model's own record did.
    shows_replies_first: bool = False
    # A reply that the interface did not show. It is the summary if a compaction comes next.
    held: Message | None = None

    def holds(self, reply: Message, line: RolloutLine) -> bool:
        """Takes the reply if it may be a summary."""
        if line.record.value.get("type") == "event_msg":
            self.shows_replies_first = True
        elif self.shows_replies_first and not self.held:
            self.held = reply
        return self.held is reply

    def release(self) -> Iterator[Message]:
        if reply := self.held:
            self.held = None
            yield reply

    def divider(self, line: RolloutLine, origin: str) -> Iterator[Event]:
        summary, reply = as_text(line.payload.get("message")), self.held
        if reply and summary.rstrip().endswith(reply.text.strip()):
            self.held = None
        else:
            reply = None
            yield from self.release()
        if self.drawn_by not in (None, origin):
            self.drawn_by = None
            return
        self.drawn_by = origin
        yield line.make("compaction").compaction(reply.text if reply else summary)
        if reply:
            yield FormerKey(reply.key)
