"""The open conversation's family as a tree, with the evidence for each link."""

from dataclasses import dataclass

from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from reread.model.conversation import Conversation
from reread.model.text import counted
from reread.ui.app_state import AppState
from reread.ui.formatting import dotted
from reread.ui.pages.host import PageHost
from reread.ui.pages.location import Location
from reread.ui.panels import Panel, breakable
from reread.ui.theme import colours
from reread.ui.widgets.controls import label
from reread.ui.widgets.layout import vbox
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import draw_spans, line_in, muted, plain

_STEP, _DEEPEST = 16, 7
_IS_ROOT = "This conversation is a root: nothing shows that it came from another."


@dataclass(frozen=True, slots=True)
class Member:
    conversation: Conversation
    # For each level above it, whether a later member still hangs from that level's line.
    lines: tuple[bool, ...]

    @property
    def identity(self) -> object:
        return self.conversation.id

    def describe(self) -> str:
        evidence = (link.evidence for link in self.conversation.parent_links)
        return "\n".join([self.conversation.title, self._facts(), *evidence])

    def draw(self, painter: QPainter, area: QRect) -> None:
        lines, elbow = self.lines[-_DEEPEST:], area.top() + 15
        painter.setPen(QColor(colours().muted))
        for level, goes_on in enumerate(lines):
            x, is_own = area.left() + 4 + level * _STEP, level == len(lines) - 1
            if goes_on or is_own:
                painter.drawLine(x, area.top(), x, area.bottom() + 1 if goes_on else elbow)
            if is_own:
                painter.drawLine(x, elbow, x + 7, elbow)
        first = line_in(area, 5).adjusted(len(lines) * _STEP, 0, 0, 0)
        draw_spans(painter, first, [plain(self.conversation.title, 13, 500)])
        draw_spans(painter, first.translated(0, 18), [muted(self._facts())])

    def _facts(self) -> str:
        return dotted(self.conversation.relation, counted(self.conversation.copy.message_count, "message"))


def _members(family: list[tuple[Conversation, int]]) -> list[Member]:
    members: list[Member] = []
    below: tuple[bool, ...] = ()
    for conversation, depth in reversed(family):
        lines = (*below, *[False] * depth)[:depth]
        members.append(Member(conversation, lines))
        below = (*lines[:-1], True) if depth else ()
    return members[::-1]


class LineagePanel(Panel):
    name, title = "lineage", "Lineage"

    def __init__(self, app: AppState, pages: PageHost) -> None:
        super().__init__(app, pages)
        self.list_view = ListView[Member]("Lineage", 48)
        self._evidence = label(style="muted", size=12, wraps=True)
        self._evidence.setContentsMargins(16, 0, 14, 10)
        vbox(self._evidence, self.list_view, on=self, grow=self.list_view)
        self.list_view.chosen.connect(lambda member: pages.go(Location.of(member.conversation)))

    async def fill(self) -> None:
        snapshot, opened = self.app.snapshot, self.pages.conversation
        conversation = opened and snapshot.by_id.get(opened.id)
        self.list_view.set_rows(_members(snapshot.family(conversation)) if conversation else [])
        if conversation is None:
            self._evidence.setText("Open a conversation to see its family.")
            return
        self.list_view.select(conversation.id)
        sentences = []
        for link in conversation.parent_links:
            parent = snapshot.by_id.get(link.parent or "")
            absent = f"{link.parent or 'an unnamed conversation'}, which is not here"
            sentences.append(
                f"A {link.relation} of {f'“{parent.title}”' if parent else absent}. {link.evidence}"
            )
        self._evidence.setText(breakable("\n\n".join(sentences)) or _IS_ROOT)
