"""Decides which copies are one conversation, what each is called, and who its parent is."""

from collections import defaultdict
from collections.abc import Iterable

from xxhash import xxh3_64_hexdigest

from reread.model.conversation import Conversation, Copy

_SUFFIX_LENGTH = 6


def merge_copies(copies: Iterable[Copy]) -> list[Conversation]:
    """Newest first. The result does not depend on the order of the copies."""
    groups = _same_conversations(copies)
    # Of those that share an id, the user's own and then the oldest goes without a suffix.
    groups.sort(key=lambda group: (group[0].scope, group[0].started_at or 0, group[0].first_key))
    ids: dict[str, list[Copy]] = {}
    named: dict[tuple[str, str, str], str] = {}
    for group in groups:
        copy = group[0]
        plain = f"{copy.source}:{copy.native_id}"
        conversation_id = distinct_id(copy) if plain in ids else plain
        ids[conversation_id] = group
        for name in copy.names:
            named.setdefault((copy.scope, copy.source, name), conversation_id)
    conversations = [
        Conversation(conversation_id, group[0].title, _parent_id(group[0], named), tuple(group))
        for conversation_id, group in ids.items()
    ]
    conversations.sort(key=lambda conversation: (-(conversation.copy.updated_at or 0), conversation.id))
    return conversations


def distinct_id(copy: Copy) -> str:
    """An ID that no other conversation has, whatever else is in the library."""
    suffix = xxh3_64_hexdigest(f"{copy.scope}\n{copy.first_key}".encode())[:_SUFFIX_LENGTH]
    return f"{copy.source}:{copy.native_id}~{suffix}"


def _same_conversations(copies: Iterable[Copy]) -> list[list[Copy]]:
    """Those with one first key and an id in common. An id may be an alias, as after a reset."""
    by_start: dict[tuple[str, str, str], list[Copy]] = defaultdict(list)
    for copy in copies:
        by_start[copy.scope, copy.source, copy.first_key].append(copy)
    groups: list[list[Copy]] = []
    for candidates in by_start.values():
        group_of: dict[str, list[Copy]] = {}
        for copy in sorted(candidates, key=_best_first) if len(candidates) > 1 else candidates:
            group = next((group_of[name] for name in copy.names if name in group_of), None)
            if group is None:
                groups.append(group := [])
            group.append(copy)
            for name in copy.names:
                group_of.setdefault(name, group)
    return groups


def _best_first(copy: Copy) -> tuple[int, int, int, tuple[str, ...]]:
    return copy.rank, -(copy.updated_at or 0), -copy.entry_count, copy.files


def _parent_id(copy: Copy, named: dict[tuple[str, str, str], str]) -> str | None:
    parent = copy.about.parent
    if parent is None:
        return None
    return named.get((copy.scope, copy.source, parent), f"{copy.source}:{parent}")
