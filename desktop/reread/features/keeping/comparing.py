"""Finds the conversations of which a newer copy holds less than an older one."""

from collections.abc import Iterator, Mapping

from reread.files.kept.format import StoredCopy
from reread.files.nodes import READ_ERRORS
from reread.library.kept_units import units_in
from reread.model.entries import Message, Thinking, ToolCall
from reread.model.events import FormerKey, Select
from reread.sources.registry import source_named


def lost_between(old: StoredCopy, new: StoredCopy, links: Mapping[str, str]) -> list[str]:
    """Gives the native ids of those that have a readable entry in the old copy which the new one lacks."""
    # A reset renames a conversation, so the name counts only where there are several.
    is_shared = max(len(copy.manifest.conversations) for copy in (old, new)) > 1
    left = {(name * is_shared, key) for name, key in _keys(new, links, with_former=True)}
    return sorted({name for name, key in _keys(old, links) if (name * is_shared, key) not in left})


def _keys(
    copy: StoredCopy, links: Mapping[str, str], *, with_former: bool = False
) -> Iterator[tuple[str, str]]:
    selected = ""
    for unit in units_in(copy, links)[0]:
        source = source_named(unit.source)
        try:
            for event in source.read(unit, None) if source else ():
                if isinstance(event, Select):
                    selected = event.native_id
                elif isinstance(event, (Message, Thinking, ToolCall)):
                    yield selected, event.key
                elif with_former and isinstance(event, FormerKey):
                    yield selected, event.former
        except READ_ERRORS:
            continue
