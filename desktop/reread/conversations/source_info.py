"""Tells the front ends what they need to know of each source."""

from reread.model.conversation import Copy
from reread.sources.registry import SOURCES, source_named
from reread.sources.source import EXPORT

_UNKNOWN_SOURCE_COLOUR = "#8a8f98"


def source_label(name: str) -> str:
    source = source_named(name)
    return source.label if source else name


def source_colour(name: str) -> str:
    source = source_named(name)
    return source.colour if source else _UNKNOWN_SOURCE_COLOUR


def source_names() -> list[str]:
    """Lists the sources that a conversation can have. An exported one keeps the source that it came from."""
    return sorted(source.name for source in SOURCES if source.rank != EXPORT)


def is_restorable(copy: Copy) -> bool:
    """Tells whether the copy is a kept one that its agent can be given back, as files or as an import."""
    source = source_named(copy.source)
    return bool(copy.metadata.kept and (copy.reader == copy.source or (source and source.can_import)))
