"""Turns transcripts into what an export holds."""

from collections.abc import Callable, Iterable

from reread.model.entries import Json
from reread.model.json_form import conversation_json, entry_json, note_json, usage_call_json
from reread.model.usage import UsageCall
from reread.reading.transcript import Transcript
from reread.sources.export.writer import Forms

_ENTRIES_PER_REPORT = 256


def forms_of(
    transcript: Transcript, usage_calls: Iterable[UsageCall], advance: Callable[[int], None]
) -> Forms:
    """`advance` is told how many more entries are done, and may raise to stop."""
    head = conversation_json(transcript.conversation) | {"notes": [note_json(n) for n in transcript.notes]}
    return Forms(head, _entries(transcript, advance), map(usage_call_json, usage_calls))


def _entries(transcript: Transcript, advance: Callable[[int], None]) -> Iterable[dict[str, Json]]:
    count = len(transcript.outline)
    for position, entry in transcript.entries(range(count)):
        yield entry_json(transcript.whole(entry), position + 1)
        if (position + 1) % _ENTRIES_PER_REPORT == 0:
            advance(_ENTRIES_PER_REPORT)
    advance(count % _ENTRIES_PER_REPORT)
