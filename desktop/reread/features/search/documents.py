"""Defines the search index's schema, and the document that it holds for each entry."""

from functools import cache

from tantivy import Document, Schema, SchemaBuilder
from xxhash import xxh32_intdigest

from reread.features.search.words import later_parts, prepared
from reread.model.entries import Entry, Message, Notice, ToolCall
from reread.model.json_values import leaves

ANALYZER = "words"
# An entry's text is in one of these two, and the first ranks above the second.
SAID, OUTPUT = "said", "output"
FILE, LABEL, COPY, PAGE, POSITION, MINUTE = "file", "label", "copy", "page", "position", "minute"
# The words within identifiers in camel case, which the other fields hold only run together.
PART = "part"
# Orders hits that score the same: the newest first, and then by a hash that every fresh index gives alike.
ORDER = "order"


@cache
def schema() -> Schema:
    builder = SchemaBuilder()
    for name in (SAID, OUTPUT, FILE):
        builder.add_text_field(name, tokenizer_name=ANALYZER)
    builder.add_text_field(PART, tokenizer_name=ANALYZER, index_option="basic")
    builder.add_text_field(LABEL, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field(COPY, indexed=True)
    builder.add_integer_field(PAGE, indexed=True, fast=True)
    for name in (POSITION, MINUTE, ORDER):
        builder.add_integer_field(name, fast=True)
    return builder.build()


def document_of(entry: Entry, copy: int, native_id: str, page: int, position: int) -> Document:
    """Gives the index's document for an uncut entry."""
    document, minute = Document(), (entry.at or 0) // 60_000
    document.add_integer(COPY, copy)
    document.add_integer(PAGE, page)
    document.add_integer(POSITION, position)
    document.add_integer(MINUTE, minute)
    document.add_integer(ORDER, minute << 31 | xxh32_intdigest(f"{native_id} {position}".encode()) >> 1)
    for path in files_of(entry) if isinstance(entry, ToolCall) else ():
        document.add_text(FILE, prepared(path))
    field, texts = OUTPUT if is_output(entry) else SAID, indexed_texts(entry)
    for text in filter(None, texts):
        document.add_text(field, prepared(text))
    if parts := later_parts(" ".join(texts)):
        document.add_text(PART, parts)
    for label in labels_of(entry):
        document.add_text(LABEL, label)
    return document


def is_output(entry: Entry) -> bool:
    """Tells whether the entry's text came from a tool or the agent's own program, and so ranks lower."""
    return isinstance(entry, (ToolCall, Notice)) or (isinstance(entry, Message) and entry.role == "system")


def labels_of(entry: Entry) -> list[str]:
    """Gives the `role:`, `tool:` and `is:` filters that the entry passes."""
    if isinstance(entry, ToolCall):
        labels = ["role:tool", f"tool:{entry.name.casefold()}", f"tool:{entry.category}"]
        return labels + ["is:error"] * (entry.status == "error") + ["is:edit"] * (entry.category == "edit")
    if isinstance(entry, Notice):
        return ["is:error"] if entry.tone in ("error", "unreadable") else []
    return [f"role:{entry.role if isinstance(entry, Message) else entry.kind}"]


def indexed_texts(entry: Entry) -> list[str]:
    if isinstance(entry, ToolCall):
        return [entry.text, *_request_texts(entry)]
    return [entry.text, entry.record or ""] if isinstance(entry, Notice) else [entry.text]


def _request_texts(call: ToolCall) -> list[str]:
    texts = [value for _, value in leaves(call.input)]
    asked = "\n".join(texts)
    # A diff mostly repeats the input, but some sources record only the diff.
    changed = [
        line[1:]
        for change in call.changes
        for hunk in change.hunks
        for line in hunk.lines
        if len(asked) > 20_000 or line[1:] not in asked
    ]
    return [call.name, asked, "" if call.subject in asked else call.subject, "\n".join(changed)]


def files_of(call: ToolCall) -> set[str]:
    paths = {path for change in call.changes for path in (change.path, change.previous_path) if path}
    return paths or ({call.subject} if call.category in ("read", "edit") else set())
