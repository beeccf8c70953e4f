"""Collects the turns of past conversations that may answer a question."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reread.library.database import Database
from reread.library.pages import Pages
from reread.model.conversation import Conversation
from reread.model.entries import Entry
from reread.model.outline import Mark


@dataclass(slots=True)
class CandidateTurn:
    """A prompt and everything up to the next, with the messages in it that matched."""

    conversation: Conversation
    pages: Pages
    span: range
    # Those of its messages that some search has turned up, by position, and each one's cosine if it has one.
    messages: dict[int, Entry] = field(default_factory=dict)
    cosines: dict[int, float] = field(default_factory=dict)

    @property
    def opening(self) -> Entry:
        return self.messages.get(self.span.start) or self.pages.entry(self.span.start)


class CandidateTurns:
    def __init__(self, database: Database, wanted: Mapping[int, Conversation]) -> None:
        self._database, self._wanted = database, wanted
        self._pages: dict[int, Pages] = {}
        self.by_start: dict[tuple[int, int], CandidateTurn] = {}

    def add(self, copy: int, position: int, entry: Entry | None = None, cosine: float | None = None) -> None:
        """Adds a matching message to its turn, unless a fork merely copied it or its branch was left behind."""
        if (conversation := self._wanted.get(copy)) is None:
            return
        pages = self._pages[copy] = self._pages.get(copy) or Pages(self._database, copy)
        marks, through = pages.outline.marks, conversation.copied_through
        is_copied = (
            through
            and conversation.copied_from in self._wanted
            and position <= (pages.outline.position(through) or -1)
        )
        if is_copied or marks[position] not in (Mark.PROMPT, Mark.REPLY):
            return
        span = pages.outline.turn_at(position)
        turn = self.by_start.setdefault((copy, span.start), CandidateTurn(conversation, pages, span))
        turn.messages[position] = turn.messages.get(position) or entry or pages.entry(position)
        if cosine is not None:
            turn.cosines[position] = max(cosine, turn.cosines.get(position, 0))
