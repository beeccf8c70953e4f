"""Decides whether a conversation is known by its id alone, or only together with its first entry."""

from reread.files.kept.format import name_of
from reread.model.conversation import Copy
from reread.model.merging import is_unique_id
from reread.sources.registry import source_named

_RECEIVED = "received"


def is_known_by_id(source: str, native_id: str, *, received: bool) -> bool:
    """Tells whether a conversation stays the same one when its start is gone, as when an archive is purged."""
    if is_unique_id(native_id):
        return True
    return not (received or native_id.startswith("unnamed") or has_unique_keys(source))


def has_unique_keys(name: str) -> bool:
    source = source_named(name)
    return source is not None and source.has_unique_records


def forgotten_name(reader: str, native_id: str, first_key: str, *, received: bool) -> str:
    """Returns the hash that the workspace keeps of a forgotten conversation, wherever its file is moved."""
    start = () if is_known_by_id(reader, native_id, received=received) else (first_key,)
    return name_of(_RECEIVED if received else "", reader, native_id, *start)


def forgotten_name_of(copy: Copy, reader: str) -> str:
    return forgotten_name(reader, copy.native_id, copy.first_key, received=copy.received)


def forgotten_link(link: str) -> str:
    """Returns the hash of a link that named a forgotten conversation, so that it is not learned again."""
    return name_of("link", link)


def forgotten_unit(name: str) -> str:
    """Returns the hash of a unit that held only forgotten conversations, so that its path is not noted."""
    return name_of("unit", name)


def forgotten_id(native_id: str) -> str:
    """Returns the hash of a forgotten id, so that what an agent's index says of it is not noted."""
    return name_of("id", native_id.encode(errors="replace").decode())
