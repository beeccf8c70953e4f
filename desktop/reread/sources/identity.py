"""Decides whether a conversation is known by its id alone, or only together with its first entry."""

from reread.files.kept.format import name_of
from reread.model.conversation import Copy
from reread.model.identity import is_unique_id
from reread.sources.registry import source_named

_RECEIVED = "received"


def is_known_by_id(source: str, native_id: str, *, received: bool) -> bool:
    """Such a conversation stays the same one when its start is gone, as after OpenClaw purges an archive."""
    if is_unique_id(native_id):
        return True
    return not (received or native_id.startswith("unnamed") or has_unique_keys(source))


def has_unique_keys(source: str) -> bool:
    found = source_named(source)
    return found is not None and found.has_unique_records


def forgotten_name(reader: str, native_id: str, first_key: str, *, received: bool) -> str:
    """What the workspace stores of a forgotten conversation. It holds wherever the file is moved."""
    start = () if is_known_by_id(reader, native_id, received=received) else (first_key,)
    return name_of(_RECEIVED if received else "", reader, native_id, *start)


def forgotten_name_of(copy: Copy, reader: str) -> str:
    return forgotten_name(reader, copy.native_id, copy.first_key, received=copy.received)


def forgotten_link(link: str) -> str:
    """What the workspace stores of a link that named a forgotten conversation, so as not to learn it again."""
    return name_of("link", link)


def forgotten_unit(name: str) -> str:
    """What the workspace stores of a unit that held only forgotten conversations, so as not to note its path."""
    return name_of("unit", name)


def forgotten_id(native_id: str) -> str:
    """What the workspace stores of a forgotten id, so as not to note what an agent's index says of it."""
    return name_of("id", native_id.encode(errors="replace").decode())
