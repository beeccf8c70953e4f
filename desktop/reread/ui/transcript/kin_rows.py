"""The divider that leads to a conversation's parent, and the switcher between a rewind's branches."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from reread.model.outline import ABANDONED
from reread.ui.controls import Link
from reread.ui.formatting import dotted
from reread.ui.painting import Span
from reread.ui.theme import colours, font
from reread.ui.transcript.context import Context
from reread.ui.transcript.row import Row
from reread.ui.transcript.stack import Line, Rule

_TITLE_CHARACTERS = 48
_VERBS = {"fork": "Forked from", "continuation": "Continues", "subagent": "Subagent of"}


class OriginRow(Row):
    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent, context, (0, 4, 0, 2))
        tie, title = context.transcript.conversation.ties[0], context.transcript.parent_title
        words = _VERBS[tie.relation] + ("" if title else " a conversation that is not here")
        rule = self.add(
            Rule(self, Span(words, font(12), colours().muted), Qt.PenStyle.DashLine, tie.evidence)
        )
        self.setAccessibleName(f"{words} {title or ''}".strip())
        if title:
            short = (
                title if len(title) <= _TITLE_CHARACTERS else f"{title[: _TITLE_CHARACTERS - 1].rstrip()}…"
            )
            rule.end_with(
                Link(rule, short, context.requests.open_parent.emit, tip="Goes to where it came from.")
            )


def switcher(row: Row, position: int, rivals: list[int]) -> Line:
    index, context = rivals.index(position), row.context
    is_left = context.transcript.outline.marks[position] & ABANDONED
    words = dotted(f"Branch {index + 1} of {len(rivals)}", "" if is_left else "current")
    line = Line(row, [Span(words, font(12, 500), colours().muted, 6)])
    for text, step in (("‹ Previous", -1), ("Next ›", 1)):
        target = rivals[(index + step) % len(rivals)]
        line.add(Link(line, text, partial(context.requests.switch_branch.emit, position, target))).setEnabled(
            0 <= index + step < len(rivals)
        )
    return line
