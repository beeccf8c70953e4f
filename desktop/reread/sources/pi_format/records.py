"""Which files and records are in this format, and what a record is called."""

import orjson

from reread.files.lines import Record
from reread.model import limits
from reread.model.entries import Json
from reread.model.json_values import as_object, as_text
from reread.model.tree import NodeRole
from reread.sources.keys import content_key
from reread.sources.pi_format.entries import BOOKKEEPING

OPENING_RECORDS = 5
MESSAGE_ROLES = {"user": NodeRole.PROMPT, "assistant": NodeRole.ANSWER, "toolResult": NodeRole.ANSWER}
_ENTRY_TYPES = BOOKKEEPING | {"message", "compaction", "reset", "custom_message", "session_info"}


def is_entry(value: dict[str, Json]) -> bool:
    kind = as_text(value.get("type"))
    if kind == "session":
        return bool(as_text(value.get("id"))) and (
            "version" in value or "cwd" in value or "timestamp" in value
        )
    return kind in _ENTRY_TYPES and ("parentId" in value or "role" in as_object(value.get("message")))


def damage_of(record: Record) -> str | None:
    data = record.data
    could_be = len(data) > 2 * limits.NESTING and data.count(b"{") + data.count(b"[") > limits.NESTING
    is_too_deep = could_be and limits.is_nested_too_deeply(record.value)
    return limits.NESTED_TOO_DEEPLY if is_too_deep else record.damage


def key_of(record: Record, occurrences: dict[str, int], *, is_damaged: bool) -> str:
    """The oldest files have no ids."""
    return as_text(record.value.get("id")) or content_key(
        record.data if is_damaged else orjson.dumps(record.value, option=orjson.OPT_SORT_KEYS), occurrences
    )
