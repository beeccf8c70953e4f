"""Reconciles what each file says of its origin. The result depends only on which conversations there are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os.path import commonprefix

from reread.model.conversation import Conversation, Copy, Tie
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
    ties = {found.id: evidence.ties_of(found) for found in conversations}
    _break_cycles(ties)
    return [evidence.completed(found, ties[found.id]) if ties[found.id] else found for found in conversations]


class _Evidence:
    def __init__(self, conversations: Sequence[Conversation], overlaps: Overlaps) -> None:
        self._overlaps = overlaps
        self._by_id = {found.id: found for found in conversations}
        self._by_number = {found.copy.number: found for found in conversations}
        self._by_name: dict[tuple[str, str, str], list[Conversation]] = defaultdict(list)
        self._by_foreign_id: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for found in conversations:
            copy = found.copy
            for name in () if copy.about.generation else copy.names:
                self._by_name[copy.scope, copy.source, name].append(found)
            if copy.about.foreign_id and not copy.about.generation:
                self._by_foreign_id[copy.scope, copy.source, copy.about.foreign_id].add(found.id)

    def ties_of(self, found: Conversation) -> list[Tie]:
        copy = found.copy
        ties = [replace(tie, parent=tie.parent and self._id_of(copy, tie.parent)) for tie in copy.about.ties]
        if not _is_subagent(copy) and (copy.number in self._overlaps or copy.about.foreign_id):
            ties += self._inferred(found)
        distinct: dict[tuple[str, str | None], Tie] = {}
        for tie in ties:
            distinct.setdefault((tie.relation, tie.parent), tie)
        return sorted(
            (tie for tie in distinct.values() if tie.parent != found.id),
            key=lambda tie: (_MOST_SPECIFIC_FIRST.index(tie.relation), tie.parent not in self._by_id),
        )

    def completed(self, found: Conversation, ties: list[Tie]) -> Conversation:
        """Says where it left its parent, and takes what it copied out of its usage."""
        tie, parent = ties[0], self._by_id.get(ties[0].parent or "")
        overlap = self._overlaps.get(found.copy.number, {}).get(parent.copy.number) if parent else None
        if parent is None or overlap is None:
            return replace(found, ties=tuple(ties))
        through = tie.copied_through or overlap.copied_through
        from_key = tie.from_key or overlap.copied_through or overlap.hangs_from or None
        ties = [replace(tie, from_key=from_key, copied_through=through), *ties[1:]]
        return replace(
            found,
            ties=tuple(ties),
            usage=overlap.own_usage,
            copied_failures=overlap.copied_failures,
            copied_from=parent.copy.number,
        )

    def _inferred(self, found: Conversation) -> Iterator[Tie]:
        copy = found.copy
        others = [
            (other, overlap)
            for number, overlap in self._overlaps.get(copy.number, {}).items()
            if (other := self._by_number.get(number)) and not _is_subagent(other.copy)
        ]
        earlier = [pair for pair in others if pair[1].shared and self._is_parent(pair[0], found)]
        holders = sorted((other for other, overlap in others if overlap.hangs_from is not None), key=_by_age)
        stated = {self._id_of(copy, tie.parent) for tie in copy.about.ties if tie.parent}
        if earlier and not stated & {other.id for other, _ in earlier}:
            parent, overlap = min(
                earlier,
                key=lambda pair: (-pair[1].shared, not _names(copy, pair[0]), self._rank(pair[0], found)),
            )
            goes_on = self._overlaps[parent.copy.number][copy.number].goes_on
            evidence = f"It repeats {overlap.shared:,} of its parent's entries."
            yield Tie("fork" if goes_on else "continuation", parent.id, evidence)
        if any(overlap.shared for _, overlap in others):
            return
        if holders:
            yield Tie("continuation", holders[0].id, "Its first prompt hangs from a record of its parent.")
        sharers = self._by_foreign_id.get((copy.scope, copy.source, copy.about.foreign_id or ""), set())
        if len(sharers) > 1 and copy.about.foreign_id and not any(each.id in sharers for each in holders):
            evidence = f"{len(sharers):,} files carry the same other session's id."
            yield Tie("fork", self._id_of(copy, copy.about.foreign_id), evidence)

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
            key=lambda found: len(commonprefix([copy.files[0], found.copy.files[0]])),  # noqa: RUF071
            default=None,
        )
        return nearest.id if nearest else f"{copy.source}:{name}"


def _is_subagent(copy: Copy) -> bool:
    return any(tie.relation == "subagent" for tie in copy.about.ties)


def _names(copy: Copy, other: Conversation) -> bool:
    """Whether the copy's own records say that it came from the other."""
    named = {copy.about.foreign_id, *(tie.parent for tie in copy.about.ties)}
    return not named.isdisjoint(other.copy.names)


def _by_age(found: Conversation) -> tuple[int, str]:
    return found.copy.started_at or 0, found.id


def _break_cycles(ties: dict[str, list[Tie]]) -> None:
    """The member with the lowest ID becomes a root."""
    cleared: set[str] = set()
    for start in ties:
        path: dict[str, int] = {}
        at = start
        while ties.get(at) and at not in cleared and at not in path:
            path[at] = len(path)
            at = ties[at][0].parent or ""
        if at in path:
            ties[min(list(path)[path[at] :])] = []
        cleared.update(path)
