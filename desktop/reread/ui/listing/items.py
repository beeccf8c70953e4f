"""The rows of the conversation list."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from reread.model import times
from reread.model.conversation import Conversation
from reread.reading.shelf import Shelf, project_name
from reread.reading.transcript import is_live
from reread.ui.formatting import clock, counted, day_name, dotted, file_size, source_colour, source_label
from reread.ui.listing.table import Heading
from reread.ui.painting import Span, draw_dot, draw_spans
from reread.ui.theme import colours, font
from reread.workspace.margins import Subject

ROW_HEIGHT = 52
_INDENT = 18


@dataclass(frozen=True, slots=True)
class ConversationItem:
    conversation: Conversation
    has_draft: bool
    is_nested: bool
    is_live: bool
    is_unread: bool

    @property
    def identity(self) -> object:
        return self.conversation.id

    def describe(self) -> str:
        states = ("live" if self.is_live else "", "unread" if self.is_unread else "", self._reclaimable())
        facts = dotted(source_label(self.conversation.copy.source), self._facts(), *states)
        return f"{self.conversation.title}\n{facts}"

    def draw(self, painter: QPainter, area: QRect) -> None:
        copy, palette, small = self.conversation.copy, colours(), font(12)
        details = [Span(self._facts(), small, palette.muted)]
        badges = {
            counted(copy.reset_count, "reset") if copy.reset_count else "": palette.warning,
            self._reclaimable(): palette.warning,
            "Pinned" if self.conversation.is_pinned else "": palette.muted,
            "Draft" if self.has_draft else "": palette.accent,
            "New" if self.is_unread else "": palette.accent,
        }
        right = [Span(f"  {text}", small, colour) for text, colour in badges.items() if text]
        dot = None if self.is_nested else source_colour(copy.source)
        area = area.adjusted(_INDENT * self.is_nested, 0, 0, 0)
        title = Span(self.conversation.title, font(13, 600 if self.is_unread else 500), palette.text)
        corner = (
            Span("● live", small, palette.good)
            if self.is_live
            else Span(clock(copy.updated_at), small, palette.muted)
        )
        _draw(painter, area, title, corner, dot, details, right)

    def _reclaimable(self) -> str:
        copy = self.conversation.copy
        total, live = copy.about.total_bytes, copy.about.live_bytes
        is_bloated = total and live is not None and 2 * live <= total and not copy.received
        return f"{file_size((total or 0) - (live or 0))} to reclaim" if is_bloated else ""

    def _facts(self) -> str:
        copy = self.conversation.copy
        relation = self.conversation.relation if self.conversation.ties else ""
        project = "" if self.is_nested else project_name(copy.about.project)
        if copy.received and not self.is_nested:
            project = f"from {project_name(copy.folder)}"
        return dotted(relation, project, counted(copy.message_count, "message"), *self.conversation.tags)


@dataclass(frozen=True, slots=True)
class StrayDraftItem:
    subject: Subject

    @property
    def identity(self) -> object:
        return self.subject.id

    def describe(self) -> str:
        return f"{self.subject.title}\n{self.subject.draft}"

    def draw(self, painter: QPainter, area: QRect) -> None:
        details = [Span(" ".join(self.subject.draft[:200].split()), font(12), colours().muted)]
        badge = Span("Draft", font(12), colours().accent)
        _draw(
            painter,
            area,
            Span(self.subject.title, font(13, 500), colours().text),
            badge,
            source_colour(self.subject.source),
            details,
            [],
        )


ListItem = ConversationItem | StrayDraftItem


def _draw(
    painter: QPainter,
    area: QRect,
    title: Span,
    corner: Span,
    dot: str | None,
    details: list[Span],
    badges: list[Span],
) -> None:
    first, second = (QRect(area.left(), area.top() + y, area.width(), 20) for y in (6, 26))
    draw_spans(painter, first, [title], [corner])
    if dot:
        draw_dot(painter, second.left(), second.center().y(), dot)
    draw_spans(painter, second.adjusted(12 if dot else 0, 0, 0, 0), details, badges)


def rows_by_day(
    conversations: Sequence[Conversation], shelf: Shelf, open_id: object
) -> list[ListItem | Heading]:
    """Safe on any thread. A subagent comes after its parent, when both are listed."""
    ids = {conversation.id for conversation in conversations}
    children: dict[str | None, list[Conversation]] = defaultdict(list)
    for found in conversations:
        children[found.parent_id if found.is_subagent and found.parent_id in ids else None].append(found)
    rows: list[ListItem | Heading] = []
    current: date | None = date.max
    placed: set[str] = set()
    # The second part catches those whose parents form a cycle.
    for top in (*children[None], *conversations):
        if top.id in placed:
            continue
        day = None if top.copy.updated_at is None else times.local(top.copy.updated_at).date()
        if day != current:
            rows.append(Heading(day_name(day) if day else "No date"))
            current = day
        waiting = [top]
        while waiting:
            found = waiting.pop()
            if found.id not in placed:
                placed.add(found.id)
                rows.append(
                    ConversationItem(
                        found,
                        found.id in shelf.with_drafts,
                        is_nested=found is not top,
                        is_live=is_live(found),
                        is_unread=found.id in shelf.unread and found.id != open_id,
                    )
                )
                waiting += children.get(found.id, ())
    return rows
