"""Recognises gds-assistant exports, and streams the conversations in them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from reread.files.head import Head
from reread.files.json_stream import CutShort, JsonStream
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node
from reread.model.conversation import Metadata
from reread.model.entries import Json
from reread.model.events import Event, Select
from reread.model.json_values import as_count, as_text
from reread.model.times import parse_time
from reread.model.usage import Usage, UsageCall
from reread.sources.gds_assistant.messages import MessageReader
from reread.sources.gds_assistant.undoing import AuditRow, UndoEvidence, is_audit_export, read_audits
from reread.sources.source import Listing, Source, Unit

_SIGNATURE = ("uuid", "user_id", "messages")
# More than one, so that a damaged first conversation does not hide the file.
_ELEMENTS_TRIED = 5


class GdsAssistant(Source):
    name = "gds-assistant"
    label = "gds-assistant"
    colour = "#3b82d0"
    acts_remotely = True

    def recognises(self, head: Head) -> bool:
        if is_audit_export(head):
            return True
        if b'"messages"' not in head.data or not head.is_json:
            return False
        with JsonStream(head.file) as stream, suppress(CutShort):
            for _ in islice(stream.records(), _ELEMENTS_TRIED):
                if len(stream.outline(_SIGNATURE)) == len(_SIGNATURE):
                    return True
        return False

    def units(self, listing: Listing) -> Iterator[Unit]:
        files = listing.files_of(self)
        audits = [file for file in files if listing.remember(file, "audit", partial(_is_audit, file))]
        for file in (file for file in files if file not in audits):
            stamp, plan = (
                " ".join(each.stat.stamp for each in (file, *audits)),
                [each.location for each in audits],
            )
            yield Unit(
                self.name, file.location, (file.location,), stamp, file.stat.modified, file.stat.size, plan
            )

    def companions(self, file: Node) -> Iterator[Node]:
        neighbours = (node for node in file.parent.children() if node.name != file.name)
        return (node for node in neighbours if node.name.lower().endswith(".json") and _is_audit(node))

    def belongings(self, files: Sequence[Node]) -> Iterator[Node]:
        return self.companions(files[0])

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        file = node_at(unit.files[0])
        met: Counter[str] = Counter()
        audits = read_audits(unit.plan)
        with JsonStream(file) as stream:
            for number in stream.objects("conversation"):
                yield from _conversation(stream, file.name, number, met, audits)


def _is_audit(file: Node) -> bool:
    try:
        return is_audit_export(Head(file))
    except READ_ERRORS:
        return False


def _conversation(
    stream: JsonStream, file_name: str, number: int, met: Counter[str], audits: dict[str, list[AuditRow]]
) -> Iterator[Event]:
    fields: dict[str, Json] = {}
    reader = MessageReader(f"conversation {number} in {file_name}")
    parts = stream.spread(fields, lists=("messages",), needs=("uuid",))
    # Asking for the first message reads the fields that it needs.
    first = list(islice(parts, 1))
    native_id = as_text(fields.get("uuid")).strip() or f"unnamed-{number}"
    yield Select(native_id, str(met[native_id] or ""))
    met[native_id] += 1
    yield _metadata(fields)
    evidence = UndoEvidence()
    for name, part in chain(first, parts):
        for event in reader.message(part) if name == "messages" else [reader.damaged_field(name, part)]:
            evidence.see(event)
            yield event
    metadata = _metadata(fields)
    yield from evidence.patches(audits.get(native_id, []), metadata.started_at)
    yield metadata
    # The plugin overwrites these on each save, so they are those of the last request.
    usage = Usage(as_count(fields.get("total_input_tokens")), as_count(fields.get("total_output_tokens")))
    if usage.total_tokens is not None:
        yield UsageCall(native_id, as_text(fields.get("model")) or None, metadata.updated_at, usage)


def _metadata(fields: dict[str, Json]) -> Metadata:
    """`archived` only hides a chat from the plugin's list. It is no reset, so the state stays live."""
    return Metadata(
        title=as_text(fields.get("title")).strip() or None,
        started_at=parse_time(fields.get("created_at")),
        updated_at=parse_time(fields.get("updated_at")),
        problems=() if as_text(fields.get("uuid")).strip() else ("A conversation has no uuid.",),
    )
