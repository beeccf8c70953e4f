"""The rows of the conversation list."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from reread.conversations.snapshot import Snapshot
from reread.conversations.source_info import source_colour, source_label
from reread.conversations.transcript import is_live
from reread.features.compaction import is_worth_compacting, reclaimable
from reread.model import times
from reread.model.conversation import Conversation, ConversationRef, Copy
from reread.model.projects import project_name
from reread.model.sizes import size_text
from reread.ui.formatting import clock, counted, day_name, dotted
from reread.ui.theme import colours, font
from reread.ui.widgets.list_view import Heading
from reread.ui.widgets.painting import Span, draw_dot, draw_spans

ROW_HEIGHT = 52
# The width, at the right of a row, in which a click folds its family.
TOGGLE_WIDTH = 56
_INDENT, _DEEPEST = 18, 3
_KEPT: dict[str | None, str] = {"deleted": "Kept", "offline": "Offline", "earlier": "Before rewrite"}


@dataclass(frozen=True, slots=True)
class ConversationItem:
    conversation: Conversation
    has_draft: bool
    depth: int
    is_live: bool
    is_unread: bool
    # How many of its family are listed under it, and whether they show.
    below: int
    is_unfolded: bool
    at: int | None
    # Worked out beforehand, since it may load the compactor or look at the disk.
    to_reclaim: str

    @property
    def is_nested(self) -> bool:
        return self.depth > 0

    @property
    def identity(self) -> object:
        return self.conversation.id

    def describe(self) -> str:
        states = ("live" if self.is_live else "", "unread" if self.is_unread else "", self.to_reclaim)
        facts = dotted(
            source_label(self.conversation.copy.source),
            self._facts(),
            *states,
            f"{self.below} related" * bool(self.below),
        )
        return f"{self.conversation.title}\n{facts}"

    def draw(self, painter: QPainter, area: QRect) -> None:
        copy, palette, small = self.conversation.copy, colours(), font(12)
        details = [Span(self._facts(), small, palette.muted)]
        badges = {
            counted(copy.reset_count, "reset") if copy.reset_count else "": palette.warning,
            self.to_reclaim: palette.warning,
            _KEPT.get(copy.metadata.kept, ""): palette.muted,
            "Pinned" if self.conversation.is_pinned else "": palette.muted,
            "Draft" if self.has_draft else "": palette.accent,
            "New" if self.is_unread else "": palette.accent,
        }
        right = [Span(f"  {text}", small, colour) for text, colour in badges.items() if text]
        if self.below:
            right.append(
                Span(f"  {'▾' if self.is_unfolded else '▸'} {self.below}", font(12, 600), palette.accent)
            )
        dot = None if self.is_nested else source_colour(copy.source)
        area = area.adjusted(_INDENT * min(self.depth, _DEEPEST), 0, 0, 0)
        title = Span(self.conversation.title, font(13, 600 if self.is_unread else 500), palette.text)
        corner = (
            Span("● live", small, palette.good)
            if self.is_live
            else Span(clock(self.at), small, palette.muted)
        )
        _draw(painter, area, title, corner, dot, details, right)

    def _facts(self) -> str:
        copy = self.conversation.copy
        relation = self.conversation.relation if self.conversation.parent_links else ""
        project = "" if self.is_nested else project_name(self.conversation.project)
        if copy.received and not self.is_nested:
            project = f"from {project_name(copy.folder)}"
        return dotted(relation, project, counted(copy.message_count, "message"), *self.conversation.tags)


@dataclass(frozen=True, slots=True)
class StrayDraftItem:
    subject: ConversationRef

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
    conversations: Sequence[Conversation], snapshot: Snapshot, open_id: object, unfolded: Collection[object]
) -> list[ListItem | Heading]:
    """Safe on any thread. `conversations` are newest first, and a family stands where its newest would."""
    ids = {conversation.id for conversation in conversations}
    children: dict[str | None, list[Conversation]] = defaultdict(list)
    below: dict[str, list[Conversation]] = defaultdict(list)
    tops: dict[str, tuple[Conversation, int | None]] = {}
    for found in conversations:
        top = found
        while top.parent_id in ids and top.parent_id:
            top = snapshot.by_id[top.parent_id]
            below[top.id].append(found)
        children[found.parent_id].append(found)
        tops.setdefault(top.id, (top, found.copy.updated_at))
    rows: list[ListItem | Heading] = []
    current: date | None = date.max
    for top, latest in tops.values():
        day = None if latest is None else times.local(latest).date()
        if day != current:
            rows.append(Heading(day_name(day) if day else "No date"))
            current = day
        waiting = [(top, 0)]
        while waiting:
            found, depth = waiting.pop()
            is_unfolded = found.id in unfolded
            stood_for = [found, *(() if is_unfolded else below[found.id])]
            rows.append(
                ConversationItem(
                    found,
                    found.id in snapshot.with_drafts,
                    depth,
                    is_live=any(map(is_live, stood_for)),
                    is_unread=any(each.id in snapshot.unread and each.id != open_id for each in stood_for),
                    below=len(below[found.id]),
                    is_unfolded=is_unfolded,
                    at=max((each.copy.updated_at or 0 for each in stood_for), default=0) or None,
                    to_reclaim=_to_reclaim(found.copy),
                )
            )
            waiting += [(child, depth + 1) for child in children[found.id]] if is_unfolded else []
    return rows


def _to_reclaim(copy: Copy) -> str:
    return f"{size_text(reclaimable(copy))} to reclaim" if is_worth_compacting(copy) else ""
