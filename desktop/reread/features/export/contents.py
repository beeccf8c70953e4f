"""Picks from a transcript what an export holds. Every format is written from these forms."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from reread.conversations.transcript import Transcript
from reread.features.export.options import Options
from reread.model.conversation import Note
from reread.model.entries import Entry, Image, Json, ToolCall
from reread.model.errors import RereadError
from reread.model.json_form import conversation_json, entry_json, note_json, usage_call_json
from reread.model.outline import ABANDONED, KIND_BITS, Mark, mask_of
from reread.model.usage import UsageCall
from reread.sources.export.writer import Forms

_ENTRIES_PER_REPORT = 256
# Any long run, and any that starts as a PNG, JPEG, GIF or WebP does.
_BASE64 = re.compile(
    r"(?:iVBORw0KGg|/9j/|R0lGOD|UklGR|(?<=[\",])(?=[\w+/\\]{400}))(?:[A-Za-z0-9+/]|\\/){16,}+=*"
)


def forms_of(
    transcript: Transcript, usage_calls: Iterable[UsageCall], options: Options, advance: Callable[[int], None]
) -> Forms:
    """`advance` is told how many more entries are done, and may raise to stop."""
    left_out, whole = options.left_out, transcript.span(include_archived="archives" not in options.left_out)
    span = (
        whole
        if options.span is None
        else range(max(whole.start, options.span.start), min(whole.stop, options.span.stop))
    )
    is_wanted = mask_of(
        lambda mark: (
            not ("branches" in left_out and mark & ABANDONED)
            and not ("thinking" in left_out and mark & KIND_BITS == Mark.THINKING)
        )
    )
    wanted = transcript.outline.marks.translate(is_wanted)
    notes = () if "notes" in left_out else _notes(transcript, span, wanted)
    head = conversation_json(transcript.conversation) | {"notes": [*map(note_json, notes)]}
    if omissions := sorted(left_out) + ["entries"] * (span != whole):
        head["left_out"] = omissions
    return Forms(
        head, _entries(transcript, span, wanted, options, advance), map(usage_call_json, usage_calls)
    )


def _notes(transcript: Transcript, span: range, wanted: bytes) -> Iterator[Note]:
    """One whose entry is left out follows the nearest that is not."""
    for note in transcript.notes:
        position = transcript.outline.position_after(note.after_key)
        if position in span or (position < 0 and span.start == 0):
            above = wanted.rfind(1, span.start, position + 1)
            yield replace(note, after_key=transcript.entry(above).key if above >= 0 else None)


def _entries(
    transcript: Transcript, span: range, wanted: bytes, options: Options, advance: Callable[[int], None]
) -> Iterator[dict[str, Json]]:
    has_output, has_images = "output" not in options.left_out, "images" not in options.left_out
    for count, (position, entry) in enumerate(transcript.entries(span), 1):
        if wanted[position]:
            if entry.cut or entry.images:
                entry = transcript.whole(entry) if has_images else transcript.uncut(entry)
            if not has_output and isinstance(entry, ToolCall):
                entry = replace(entry, text="", images=())
            if not has_images and entry.images:
                entry = replace(
                    entry, images=tuple(Image(image.media_type, url=image.url) for image in entry.images)
                )
            form = entry_json(entry, position + 1)
            if options.has_raw and entry.raw:
                form["raw"] = _raw_records(transcript, entry, has_images=has_images)
            yield form
        if count % _ENTRIES_PER_REPORT == 0:
            advance(_ENTRIES_PER_REPORT)
    advance(len(transcript.outline) - len(span) + len(span) % _ENTRIES_PER_REPORT)


def _raw_records(transcript: Transcript, entry: Entry, *, has_images: bool) -> list[str]:
    try:
        records = [data.decode(errors="replace") for data in transcript.raw_records(entry)]
    except RereadError as error:
        return [str(error)]
    return records if has_images else [_BASE64.sub("[left out]", record) for record in records]
