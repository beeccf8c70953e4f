"""Recognises gds-assistant exports, and streams the conversations in them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from reread.model.conversation import About
from reread.model.entries import Json
from reread.model.events import Event, Select
from reread.model.times import parse_time
from reread.model.usage import Usage, UsageCall
from reread.sources.gds_assistant.messages import MessageReader
from reread.sources.json_stream import CutShort, JsonStream
from reread.sources.json_values import as_count, as_text
from reread.sources.nodes import node_at
from reread.sources.source import Head, Source, Unit

_SIGNATURE = ("uuid", "user_id", "messages")
# More than one, so that a damaged first conversation does not hide the file.
_ELEMENTS_TRIED = 5


class GdsAssistant(Source):
    name = "gds-assistant"
    label = "gds-assistant"
    colour = "#3b82d0"

    def recognises(self, head: Head) -> bool:
        if b'"messages"' not in head.data or not head.is_json:
            return False
        with JsonStream(head.file) as stream, suppress(CutShort):
            for _ in islice(stream.records(), _ELEMENTS_TRIED):
                if len(stream.outline(_SIGNATURE)) == len(_SIGNATURE):
                    return True
        return False

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        file = node_at(unit.files[0])
        met: Counter[str] = Counter()
        with JsonStream(file) as stream:
            for number in stream.objects("conversation"):
                yield from _conversation(stream, file.name, number, met)


def _conversation(stream: JsonStream, file_name: str, number: int, met: Counter[str]) -> Iterator[Event]:
    fields: dict[str, Json] = {}
    reader = MessageReader(f"conversation {number} in {file_name}")
    parts = stream.spread(fields, lists=("messages",), needs=("uuid",))
    # Asking for the first message reads the fields that it needs.
    first = list(islice(parts, 1))
    native_id = as_text(fields.get("uuid")).strip() or f"unnamed-{number}"
    yield Select(native_id, str(met[native_id] or ""))
    met[native_id] += 1
    yield _about(fields)
    for name, part in chain(first, parts):
        yield from reader.message(part) if name == "messages" else [reader.damaged_field(name, part)]
    about = _about(fields)
    yield about
    # The plugin overwrites these on each save, so they are those of the last request.
    usage = Usage(as_count(fields.get("total_input_tokens")), as_count(fields.get("total_output_tokens")))
    if usage.total_tokens is not None:
        yield UsageCall(native_id, as_text(fields.get("model")) or None, about.updated_at, usage)


def _about(fields: dict[str, Json]) -> About:
    """`archived` only hides a chat from the plugin's list. It is no reset, so the state stays live."""
    return About(
        title=as_text(fields.get("title")).strip() or None,
        started_at=parse_time(fields.get("created_at")),
        updated_at=parse_time(fields.get("updated_at")),
        problems=() if as_text(fields.get("uuid")).strip() else ("A conversation has no uuid.",),
    )
