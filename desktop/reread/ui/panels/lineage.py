"""The open conversation's family as a tree, with the evidence for each link."""

from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QVBoxLayout

from reread.model.conversation import Conversation
from reread.ui.app_state import AppState
from reread.ui.formatting import counted, dotted
from reread.ui.panels.host import Panel, breakable
from reread.ui.reader import Reader
from reread.ui.theme import colours, font
from reread.ui.widgets.controls import arrange, label
from reread.ui.widgets.list_view import ListView
from reread.ui.widgets.painting import Span, draw_spans

_STEP, _DEEPEST = 16, 7


@dataclass(frozen=True, slots=True)
class Member:
    conversation: Conversation
    # For each level above it, whether a later member still hangs from that level's line.
    lines: tuple[bool, ...]

    @property
    def identity(self) -> object:
        return self.conversation.id

    def describe(self) -> str:
        return "\n".join(
            [
                self.conversation.title,
                self._facts(),
                *(parent_link.evidence for parent_link in self.conversation.parent_links),
            ]
        )

    def draw(self, painter: QPainter, area: QRect) -> None:
        lines, elbow = self.lines[-_DEEPEST:], area.top() + 15
        painter.setPen(QColor(colours().muted))
        for level, goes_on in enumerate(lines):
            x, is_own = area.left() + 4 + level * _STEP, level == len(lines) - 1
            if goes_on or is_own:
                painter.drawLine(x, area.top(), x, area.bottom() + 1 if goes_on else elbow)
            if is_own:
                painter.drawLine(x, elbow, x + 7, elbow)
        first = QRect(area.left(), area.top() + 5, area.width(), 20).adjusted(len(lines) * _STEP, 0, 0, 0)
        draw_spans(painter, first, [Span(self.conversation.title, font(13, 500), colours().text)])
        draw_spans(painter, first.translated(0, 18), [Span(self._facts(), font(12), colours().muted)])

    def _facts(self) -> str:
        return dotted(self.conversation.relation, counted(self.conversation.copy.message_count, "message"))


def _members(family: list[tuple[Conversation, int]]) -> list[Member]:
    members: list[Member] = []
    below: tuple[bool, ...] = ()
    for found, depth in reversed(family):
        lines = (*below, *[False] * depth)[:depth]
        members.append(Member(found, lines))
        below = (*lines[:-1], True) if depth else ()
    return members[::-1]


class LineagePanel(Panel):
    name = "lineage"
    title = "Lineage"

    def __init__(self, app: AppState, reader: Reader) -> None:
        super().__init__()
        self._app, self._reader = app, reader
        self.list_view: ListView[Member] = ListView("listing", "Lineage", 48)
        self.list_view.setSelectionMode(ListView.SelectionMode.SingleSelection)
        self.evidence = label(style="muted", size=12, wraps=True)
        self.evidence.setContentsMargins(16, 0, 14, 10)
        arrange(QVBoxLayout(self), self.evidence, self.list_view).setStretch(1, 1)
        self.list_view.selectionModel().currentChanged.connect(self._moved)
        reader.changed.connect(self.refresh)
        app.changed.connect(self.refresh)

    def fill(self) -> None:
        snapshot, opened = self._app.snapshot, self._reader.conversation
        conversation = opened and snapshot.by_id.get(opened.id)
        members = _members(snapshot.family(conversation)) if conversation else []
        if members != self.list_view.rows:
            self.list_view.set_rows(members)
        if conversation is None:
            self.evidence.setText("Open a conversation to see its family.")
            return
        self.list_view.choose([conversation.id], conversation.id, reveals=True)
        sentences = []
        for parent_link in conversation.parent_links:
            parent = snapshot.by_id.get(parent_link.parent or "")
            name = (
                f"“{parent.title}”"
                if parent
                else f"{parent_link.parent or 'an unnamed conversation'}, which is not here"
            )
            sentences.append(breakable(f"A {parent_link.relation} of {name}. {parent_link.evidence}"))
        self.evidence.setText(
            "\n\n".join(sentences) or "This conversation is a root: nothing shows that it came from another."
        )

    def _moved(self, index: QModelIndex) -> None:
        if not self.list_view.is_quiet and (member := self.list_view.item_at(index)):
            self._reader.open(member.conversation)
