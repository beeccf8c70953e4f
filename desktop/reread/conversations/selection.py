"""The filters that the list and the command line share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from reread.library.catalogue import Catalogue
from reread.model.conversation import Conversation, Copy
from reread.model.labels import has_tag
from reread.model.projects import is_in_project

_FOR_EVER = 1 << 60


@dataclass(frozen=True, slots=True)
class Selection:
    source: str | None = None
    # A path, or its last part.
    project: str | None = None
    tag: str | None = None
    title: str = ""
    # A conversation is selected if any of its entries falls between these.
    since: int | None = None
    until: int | None = None


def select(
    conversations: Iterable[Conversation], selection: Selection, catalogue: Catalogue
) -> list[Conversation]:
    words = selection.title.casefold().split()
    is_in_range = _range_test(selection, catalogue)
    return [
        conversation
        for conversation in conversations
        if selection.source in (None, conversation.copy.source)
        and (selection.project is None or is_in_project(conversation, selection.project))
        and (selection.tag is None or has_tag(conversation, selection.tag))
        and (not words or all(word in conversation.title.casefold() for word in words))
        and is_in_range(conversation.copy)
    ]


def _range_test(selection: Selection, catalogue: Catalogue) -> Callable[[Copy], bool]:
    if selection.since is None and selection.until is None:
        return lambda _copy: True
    since, until = selection.since or 0, _FOR_EVER if selection.until is None else selection.until
    active, dated = catalogue.active_between(since, until), catalogue.active_between(0, _FOR_EVER)

    def is_in_range(copy: Copy) -> bool:
        if copy.number in dated:
            return copy.number in active
        return any(at is not None and since <= at <= until for at in (copy.started_at, copy.updated_at))

    return is_in_range
