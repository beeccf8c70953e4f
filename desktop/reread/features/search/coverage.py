"""Which conversations a search covers."""

from collections.abc import Callable, Container, Iterable

from reread.conversations.snapshot import Snapshot
from reread.features.search.queries import Scope
from reread.features.search.syntax import Query
from reread.model.conversation import Conversation


class Coverage:
    """It holds for as long as only the words of the query change."""

    def __init__(self, snapshot: Snapshot, query: Query, passed_over: Container[str]) -> None:
        self.wanted = {
            conversation.copy.number: conversation
            for conversation in snapshot.conversations
            if conversation.id not in passed_over and _is_wanted(conversation, query)
        }
        self.others = [
            copy.number
            for conversation in snapshot.conversations
            for copy in conversation.copies
            if copy.number not in self.wanted
        ]
        # A title that is only the start of a prompt is left to that prompt's own hit.
        self.titled = [
            conversation
            for conversation in self.wanted.values()
            if conversation.copy.is_titled or conversation.title != conversation.copy.title
        ]
        self.snapshot = snapshot
        self._with_notes = [
            conversation.id for conversation in self.wanted.values() if conversation.copy.metadata.notes
        ]

    def scope(self, query: Query) -> Scope:
        if query.since is None and query.until is None:
            return Scope(self.wanted, self.others)
        in_dates = [
            n for n, conversation in self.wanted.items() if is_in_dates(conversation.copy.updated_at, query)
        ]
        return Scope(self.wanted, self.others, in_dates)

    def annotated(self, own: Iterable[str]) -> list[Conversation]:
        """Newest first. `own` are the IDs of those with the user's own notes."""
        named = filter(None, map(self.snapshot.by_id.get, {*own, *self._with_notes}))
        found = (each for each in named if each.copy.number in self.wanted)
        return sorted(found, key=lambda each: (-(each.copy.updated_at or 0), each.id))


def _is_wanted(conversation: Conversation, query: Query) -> bool:
    if not query.filters:
        return True
    copy = conversation.copy
    tests: dict[str, Callable[[str], bool]] = {
        "source": lambda value: copy.source.startswith(value.replace(" ", "-")),
        "tag": lambda value: value in map(str.casefold, conversation.tags),
        "project": lambda value: value in (conversation.project or "").casefold(),
    }
    return all(
        (not query.values(name) or any(map(test, query.values(name))))
        and not any(map(test, query.values(name, negated=True)))
        for name, test in tests.items()
    )


def is_in_dates(at: int | None, query: Query) -> bool:
    if query.since is None and query.until is None:
        return True
    return at is not None and (query.since or 0) <= at <= (at if query.until is None else query.until)
