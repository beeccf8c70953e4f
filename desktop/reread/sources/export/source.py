"""Recognises Reread's exports, and streams the conversations in them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from reread.files.head import Head
from reread.files.json_stream import JsonStream
from reread.files.locations import node_at
from reread.files.nodes import Node, Unreadable
from reread.model.conversation import Metadata
from reread.model.entries import ENTRY_TYPES, Json
from reread.model.events import Event, Select
from reread.model.json_form import EXPORT_FORMAT, EXPORT_VERSION
from reread.model.json_values import as_count, as_object, as_text
from reread.model.times import parse_time
from reread.model.usage import UsageCall
from reread.sources.base.json_document import JsonDocumentSource, StoredConversation
from reread.sources.common.records import EntryMaker, content_key
from reread.sources.export import forms
from reread.sources.export.bundle import check_bundle
from reread.sources.source import EXPORT, Listing, Unit


class Export(JsonDocumentSource):
    name = "export"
    label = "Reread export"
    rank = EXPORT
    lists = ("entries", "usage_calls")
    id_fields = ("native_id", "source")

    def recognises(self, head: Head) -> bool:
        # With sorted keys, the format's name comes after all the conversations.
        is_likely = EXPORT_FORMAT.encode() in head.data or b'"conversations"' in head.data
        return is_likely and _envelope_field(head.file, "format") == EXPORT_FORMAT

    def units(self, listing: Listing) -> Iterable[Unit]:
        faults = check_bundle(listing)
        return [self.unit_of(file, faults.get(file.location, [])) for file in listing.files_of(self.name)]

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        version = as_count(_envelope_field(node_at(unit.files[0]), "version"))
        if not version:
            raise Unreadable("the export does not say which version of the format it has")
        if version > EXPORT_VERSION:
            raise Unreadable(
                f"it is an export of version {version}, and this Reread reads version {EXPORT_VERSION};"
                " update Reread to open it"
            )
        return super().read(unit, checkpoint)

    def conversations_in(self, stream: JsonStream) -> Iterator[int]:
        for name in stream.members():
            if name == "conversations":
                yield from stream.objects("conversation")
            else:
                stream.skip()

    def events(self, stored: StoredConversation) -> Iterator[Event]:
        def metadata() -> Metadata:
            known = forms.metadata(fields)
            return replace(known, problems=(*stored.context, *known.problems))

        fields, occurrences, counts = stored.fields, dict[str, int](), Counter[str]()
        from_id = as_text(fields.get("id")).partition(":")[2]
        native_id = as_text(fields.get("native_id")) or from_id or "unnamed"
        yield from (Select(native_id), metadata())
        for name, part in stored.parts:
            counts[name] += 1
            form = as_object(part.value)
            if event := forms.entry(form, part.raw) if name == "entries" else forms.usage_call(form):
                yield event
                continue
            key = as_text(form.get("key")) or content_key(part.data, occurrences)
            if name == "entries" and (kind := as_text(form.get("kind"))) and kind not in ENTRY_TYPES:
                make = EntryMaker(key, parse_time(form.get("at")), (part.raw,))
                yield from make.unknown(kind, form, is_block=True)
            else:
                place = f"Entry {counts[name]}" if name == "entries" else f'Part of the "{name}"'
                yield part.notice(key, where=f"{place} of {stored.where}")
        yield (final := metadata())
        usage = forms.usage(fields.get("usage"))
        if not counts["usage_calls"] and (usage.total_tokens is not None or usage.cost_usd is not None):
            yield UsageCall(f"{final.source}:{native_id}", None, final.updated_at, usage)


def _envelope_field(file: Node, name: str) -> Json:
    with JsonStream(file) as stream:
        return stream.skim((name,)).get(name)
