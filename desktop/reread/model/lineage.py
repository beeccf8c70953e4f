"""Reconciles what each file says of its origin. The result depends only on which conversations there are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os.path import commonprefix

from reread.model.conversation import Conversation, Copy, ParentLink
from reread.model.usage import Usage

_MOST_SPECIFIC_FIRST = ("subagent", "fork", "continuation")


@dataclass(frozen=True, slots=True)
class Overlap:
    """What one copy has in common with another, as the first sees it."""

    # The count of shared entries; 0 unless an answer is among them.
    shared: int
    # The last shared entry before the first message of its own.
    copied_through: str | None
    # The time of its first unshared message: None if it has none, and 0 if that has no time.
    first_own_at: int | None
    # Whether it has messages after the last shared entry.
    goes_on: bool
    own_usage: Usage
    copied_failures: int
    # The other's entry that its first prompt hangs from; empty if that record has none.
    hangs_from: str | None


# By copy number, and then by the other's.
Overlaps = Mapping[int, Mapping[int, Overlap]]


def with_lineage(conversations: Sequence[Conversation], overlaps: Overlaps) -> list[Conversation]:
    evidence = _Evidence(conversations, overlaps)
    parent_links = {conversation.id: evidence.links_of(conversation) for conversation in conversations}
    _break_cycles(parent_links)
    return [
        evidence.completed(conversation, parent_links[conversation.id])
        if parent_links[conversation.id]
        else conversation
        for conversation in conversations
    ]


class _Evidence:
    def __init__(self, conversations: Sequence[Conversation], overlaps: Overlaps) -> None:
        self._overlaps = overlaps
        self._by_id = {conversation.id: conversation for conversation in conversations}
        self._by_number = {conversation.copy.number: conversation for conversation in conversations}
        self._by_name: dict[tuple[str, str, str], list[Conversation]] = defaultdict(list)
        self._by_foreign_id: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for conversation in conversations:
            copy = conversation.copy
            for name in () if copy.metadata.generation else copy.names:
                self._by_name[copy.scope, copy.source, name].append(conversation)
            if copy.metadata.foreign_id and not copy.metadata.generation:
                self._by_foreign_id[copy.scope, copy.source, copy.metadata.foreign_id].add(conversation.id)

    def links_of(self, conversation: Conversation) -> list[ParentLink]:
        copy = conversation.copy
        parent_links = [
            replace(parent_link, parent=parent_link.parent and self._id_of(copy, parent_link.parent))
            for parent_link in copy.metadata.parent_links
        ]
        if not _is_subagent(copy) and (copy.number in self._overlaps or copy.metadata.foreign_id):
            parent_links += self._inferred(conversation)
        distinct: dict[tuple[str, str | None], ParentLink] = {}
        for parent_link in parent_links:
            distinct.setdefault((parent_link.relation, parent_link.parent), parent_link)
        return sorted(
            (parent_link for parent_link in distinct.values() if parent_link.parent != conversation.id),
            key=lambda parent_link: (
                _MOST_SPECIFIC_FIRST.index(parent_link.relation),
                parent_link.parent not in self._by_id,
            ),
        )

    def completed(self, conversation: Conversation, parent_links: list[ParentLink]) -> Conversation:
        """Says where it left its parent, and takes what it copied out of its usage."""
        parent_link, parent = parent_links[0], self._by_id.get(parent_links[0].parent or "")
        overlap = self._overlaps.get(conversation.copy.number, {}).get(parent.copy.number) if parent else None
        if parent is None or overlap is None:
            return replace(conversation, parent_links=tuple(parent_links))
        through = parent_link.copied_through or overlap.copied_through
        from_key = parent_link.from_key or overlap.copied_through or overlap.hangs_from or None
        parent_links = [replace(parent_link, from_key=from_key, copied_through=through), *parent_links[1:]]
        return replace(
            conversation,
            parent_links=tuple(parent_links),
            usage=overlap.own_usage,
            copied_failures=overlap.copied_failures,
            copied_from=parent.copy.number,
        )

    def _inferred(self, conversation: Conversation) -> Iterator[ParentLink]:
        copy = conversation.copy
        others = [
            (other, overlap)
            for number, overlap in self._overlaps.get(copy.number, {}).items()
            if (other := self._by_number.get(number)) and not _is_subagent(other.copy)
        ]
        earlier = [pair for pair in others if pair[1].shared and self._is_parent(pair[0], conversation)]
        holders = sorted((other for other, overlap in others if overlap.hangs_from is not None), key=_by_age)
        stated = {
            self._id_of(copy, parent_link.parent)
            for parent_link in copy.metadata.parent_links
            if parent_link.parent
        }
        if earlier and not stated & {other.id for other, _ in earlier}:
            parent, overlap = min(
                earlier,
                key=lambda pair: (
                    -pair[1].shared,
                    not _names(copy, pair[0]),
                    self._rank(pair[0], conversation),
                ),
            )
            goes_on = self._overlaps[parent.copy.number][copy.number].goes_on
            evidence = f"It repeats {overlap.shared:,} of its parent's entries."
            yield ParentLink("fork" if goes_on else "continuation", parent.id, evidence)
        if any(overlap.shared for _, overlap in others):
            return
        if holders:
            yield ParentLink(
                "continuation", holders[0].id, "Its first prompt hangs from a record of its parent."
            )
        sharers = self._by_foreign_id.get((copy.scope, copy.source, copy.metadata.foreign_id or ""), set())
        if len(sharers) > 1 and copy.metadata.foreign_id and not any(each.id in sharers for each in holders):
            evidence = f"{len(sharers):,} files carry the same other session's id."
            yield ParentLink("fork", self._id_of(copy, copy.metadata.foreign_id), evidence)

    def _is_parent(self, one: Conversation, other: Conversation) -> bool:
        if _names(other.copy, one) != _names(one.copy, other):
            return _names(other.copy, one)
        return self._rank(one, other) < self._rank(other, one)

    def _rank(self, one: Conversation, other: Conversation) -> tuple[int, str]:
        """Of two that share entries, the lower came first."""
        at = self._overlaps[one.copy.number][other.copy.number].first_own_at
        return -1 if at is None else at, one.id

    def _id_of(self, copy: Copy, name: str) -> str:
        """Of several that answer to the name, the one stored nearest."""
        candidates = sorted(self._by_name.get((copy.scope, copy.source, name), ()), key=_by_age)
        nearest = max(
            candidates,
            key=lambda conversation: len(commonprefix([copy.files[0], conversation.copy.files[0]])),  # noqa: RUF071
            default=None,
        )
        return nearest.id if nearest else f"{copy.source}:{name}"


def _is_subagent(copy: Copy) -> bool:
    return any(parent_link.relation == "subagent" for parent_link in copy.metadata.parent_links)


def _names(copy: Copy, other: Conversation) -> bool:
    """Whether the copy's own records say that it came from the other."""
    named = {copy.metadata.foreign_id, *(parent_link.parent for parent_link in copy.metadata.parent_links)}
    return not named.isdisjoint(other.copy.names)


def _by_age(conversation: Conversation) -> tuple[int, str]:
    return conversation.copy.started_at or 0, conversation.id


def _break_cycles(parent_links: dict[str, list[ParentLink]]) -> None:
    """The member with the lowest ID becomes a root."""
    cleared: set[str] = set()
    for start in parent_links:
        path: dict[str, int] = {}
        at = start
        while parent_links.get(at) and at not in cleared and at not in path:
            path[at] = len(path)
            at = parent_links[at][0].parent or ""
        if at in path:
            parent_links[min(list(path)[path[at] :])] = []
        cleared.update(path)
