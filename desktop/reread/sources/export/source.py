"""Recognises Reread's exports, and streams the conversations in them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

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
from reread.sources.export import forms
from reread.sources.export.bundle import claim_extras, faults_in
from reread.sources.keys import content_key
from reread.sources.source import EXPORT, Listing, Source, Unit
from reread.sources.unknown import unknown_record


class Export(Source):
    name = "export"
    label = "Reread export"
    rank = EXPORT

    def recognises(self, head: Head) -> bool:
        # With sorted keys, the format's name comes after all the conversations.
        is_likely = EXPORT_FORMAT.encode() in head.data or b'"conversations"' in head.data
        return is_likely and _envelope_field(head.file, "format") == EXPORT_FORMAT

    def units(self, listing: Listing) -> Iterable[Unit]:
        faults = list(faults_in(listing))
        for node, reason in faults:
            listing.report(node, reason)
        claim_extras(listing)
        for unit in super().units(listing):
            own = [reason for node, reason in faults if node.location in unit.files]
            yield replace(unit, fingerprint=unit.fingerprint + "".join(own), plan=own)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        file = node_at(unit.files[0])
        version = as_count(_envelope_field(file, "version"))
        if not version:
            raise Unreadable("the export does not say which version of the format it has")
        if version > EXPORT_VERSION:
            raise Unreadable(
                f"it is an export of version {version}, and this Reread reads version {EXPORT_VERSION};"
                " update Reread to open it"
            )
        met: Counter[str] = Counter()
        with JsonStream(file) as stream:
            for name in stream.members():
                if name != "conversations":
                    stream.skip()
                    continue
                for number in stream.objects("conversation"):
                    for event in _conversation(stream, f"conversation {number} in {file.name}", met):
                        yield (
                            replace(event, problems=(*unit.plan, *event.problems))
                            if isinstance(event, Metadata)
                            else event
                        )


def _envelope_field(file: Node, name: str) -> Json:
    with JsonStream(file) as stream:
        return stream.outline((name,)).get(name)


def _conversation(stream: JsonStream, where: str, met: Counter[str]) -> Iterator[Event]:
    fields: dict[str, Json] = {}
    occurrences: dict[str, int] = {}
    counts: Counter[str] = Counter()
    parts = stream.spread(fields, lists=("entries", "usage_calls"), needs=("native_id", "source"))
    # Asking for the first entry reads the fields that it needs.
    first = list(islice(parts, 1))
    native_id = as_text(fields.get("native_id")) or as_text(fields.get("id")).partition(":")[2] or "unnamed"
    yield Select(native_id, str(met[native_id] or ""))
    met[native_id] += 1
    yield forms.metadata(fields)
    for name, part in chain(first, parts):
        counts[name] += 1
        form = as_object(part.value)
        event = forms.entry(form, part.raw) if name == "entries" else forms.usage_call(form)
        if event:
            yield event
        else:
            key = as_text(form.get("key")) or content_key(part.data, occurrences)
            place = f"Entry {counts[name]}" if name == "entries" else f'Part of the "{name}"'
            if name == "entries" and (kind := as_text(form.get("kind"))) and kind not in ENTRY_TYPES:
                at = parse_time(form.get("at"))
                yield from unknown_record(kind, form, key=key, at=at, raw=(part.raw,), is_block=True)
            else:
                yield part.notice(key, f"{place} of {where}", "it has the wrong shape")
    metadata = forms.metadata(fields)
    yield metadata
    usage = forms.usage(as_object(fields.get("usage")))
    if not counts["usage_calls"] and (usage.total_tokens is not None or usage.cost_usd is not None):
        yield UsageCall(f"{metadata.source}:{native_id}", None, metadata.updated_at, usage)
