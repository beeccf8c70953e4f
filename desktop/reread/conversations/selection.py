"""Filters conversations by source, project, tag, title and date, for the window and the command line alike."""

from collections.abc import Iterable
from dataclasses import dataclass

from reread.library.catalogue import Catalogue
from reread.model.conversation import Conversation
from reread.model.labels import has_tag
from reread.model.projects import is_in_project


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
    span = selection.since, selection.until
    in_span = None if span == (None, None) else catalogue.numbers(span=span)
    return [
        conversation
        for conversation in conversations
        if selection.source in (None, conversation.copy.source)
        and (selection.project is None or is_in_project(conversation, selection.project))
        and (selection.tag is None or has_tag(conversation, selection.tag))
        and (not words or all(word in conversation.title.casefold() for word in words))
        and (in_span is None or conversation.copy.number in in_span)
    ]
