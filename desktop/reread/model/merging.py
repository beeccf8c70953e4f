"""Decides which copies are one conversation, and what each is called."""

from collections import defaultdict
from collections.abc import Iterable

from xxhash import xxh3_64_hexdigest

from reread.model.conversation import Conversation, Copy

_SUFFIX_LENGTH = 6


def merge_copies(copies: Iterable[Copy]) -> list[Conversation]:
    """Newest first. The result does not depend on the order of the copies."""
    groups = _same_conversations(copies)
    # Of those that share an id, the user's own and then the oldest goes without a suffix.
    groups.sort(
        key=lambda group: (
            group[0].scope,
            group[0].metadata.generation,
            group[0].started_at or 0,
            group[0].start,
        )
    )
    ids: dict[str, list[Copy]] = {}
    for group in groups:
        copy = group[0]
        plain = f"{copy.source}:{copy.native_id}"
        conversation_id = distinct_id(copy) if plain in ids else plain
        ids[conversation_id] = group
    conversations = [
        Conversation(conversation_id, group[0].title, tuple(group), usage=group[0].usage)
        for conversation_id, group in ids.items()
    ]
    conversations.sort(key=newest_first)
    return conversations


def newest_first(conversation: Conversation) -> tuple[int, str]:
    """The key that sorts conversations as every list shows them."""
    return -(conversation.copy.updated_at or 0), conversation.id


def distinct_id(copy: Copy) -> str:
    """An ID that no other conversation has, whatever else is in the library."""
    suffix = xxh3_64_hexdigest(f"{copy.scope}\n{copy.start}".encode())[:_SUFFIX_LENGTH]
    return f"{copy.source}:{copy.native_id}~{suffix}"


def is_continued(one: Copy, other: Copy) -> bool:
    """Whether either knows the other's id. A shared alias is not enough: a chat's name, such as
    `agent:main:main`, is the same on every machine.
    """
    return one.native_id in other.names or other.native_id in one.names


def _same_conversations(copies: Iterable[Copy]) -> list[list[Copy]]:
    """Those with one first key, where one's id is the other's too, or was before a reset."""
    by_start: dict[tuple[str, str, str], list[Copy]] = defaultdict(list)
    for copy in copies:
        by_start[copy.scope, copy.source, copy.start].append(copy)
    groups: list[list[Copy]] = []
    for candidates in by_start.values():
        by_name: dict[str, list[Copy]] = {}
        by_native_id: dict[str, list[Copy]] = {}
        for copy in sorted(candidates, key=_best_first) if len(candidates) > 1 else candidates:
            group = by_name.get(copy.native_id) or next(filter(None, map(by_native_id.get, copy.names)), None)
            if group is None:
                groups.append(group := [])
                by_native_id[copy.native_id] = group
            group.append(copy)
            for name in copy.names:
                by_name.setdefault(name, group)
    return groups


def _best_first(copy: Copy) -> tuple[int, int, int, tuple[str, ...]]:
    return copy.rank, -(copy.updated_at or 0), -copy.entry_count, copy.files
