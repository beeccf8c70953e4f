"""The row that leads to a conversation's parent and failed subagents, and the switcher between branches."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from reread.model.conversation import Conversation
from reread.model.outline import ABANDONED
from reread.ui.formatting import counted, dotted, number
from reread.ui.theme import colours, font
from reread.ui.transcript.context import RowContext
from reread.ui.transcript.row import Row
from reread.ui.widgets.controls import Link
from reread.ui.widgets.painting import Span
from reread.ui.widgets.stack import LinkLine, Rule, Stack

_TITLE_CHARACTERS = 48
_MOST_SUBAGENTS = 20
_VERBS = {"fork": "Forked from", "continuation": "Continues", "subagent": "Subagent of"}


class OriginRow(Row):
    def __init__(
        self, parent: QWidget, context: RowContext, failed_subagents: Sequence[Conversation]
    ) -> None:
        super().__init__(parent, context, (0, 4, 0, 2))
        if failed_subagents:
            self._add_failures(failed_subagents)
        if context.transcript.conversation.parent_links:
            self._add_origin()

    def _add_failures(self, subagents: Sequence[Conversation]) -> None:
        count = sum(found.failure_count for found in subagents)
        words = f"{counted(count, 'error')} in {counted(len(subagents), 'subagent')}"
        self.setAccessibleName(words)
        box = self.add(Stack(self, (14, 9, 14, 9), 4, colours().sunken))
        box.add(LinkLine(box, [Span(words, font(13, 600), colours().text)]))
        worst = sorted(subagents, key=lambda found: -found.failure_count)[:_MOST_SUBAGENTS]
        for found in worst:
            # Padded with spaces as wide as a digit, so that the links line up.
            figure = number(found.failure_count).ljust(len(number(worst[0].failure_count)), "\u2007")
            line = box.add(LinkLine(box, [Span(f"✕ {figure}", font(12), colours().bad, 6)]))
            opens = partial(self.context.requests.open_conversation.emit, found)
            line.add(Link(line, _shortened(found.title), opens, tip="Opens this subagent's errors."))
        if len(subagents) > _MOST_SUBAGENTS:
            rest = f"{number(len(subagents) - _MOST_SUBAGENTS)} more are under Lineage"
            box.add(LinkLine(box, [Span(rest, font(12), colours().muted)]))

    def _add_origin(self) -> None:
        context = self.context
        parent_link, title = context.transcript.conversation.parent_links[0], context.transcript.parent_title
        words = _VERBS[parent_link.relation] + ("" if title else " a conversation that is not here")
        rule = self.add(
            Rule(self, Span(words, font(12), colours().muted), Qt.PenStyle.DashLine, parent_link.evidence)
        )
        self.setAccessibleName(f"{words} {title or ''}".strip())
        if title:
            rule.end_with(
                Link(
                    rule,
                    _shortened(title),
                    context.requests.open_parent.emit,
                    tip="Goes to where it came from.",
                )
            )


def _shortened(title: str) -> str:
    return title if len(title) <= _TITLE_CHARACTERS else f"{title[: _TITLE_CHARACTERS - 1].rstrip()}…"


def switcher(row: Row, position: int, rivals: list[int]) -> LinkLine:
    index, context = rivals.index(position), row.context
    is_left = context.transcript.outline.marks[position] & ABANDONED
    words = dotted(f"Branch {index + 1} of {len(rivals)}", "" if is_left else "current")
    line = LinkLine(row, [Span(words, font(12, 500), colours().muted, 6)])
    for text, step in (("‹ Previous", -1), ("Next ›", 1)):
        target = rivals[(index + step) % len(rivals)]
        line.add(Link(line, text, partial(context.requests.switch_branch.emit, position, target))).setEnabled(
            0 <= index + step < len(rivals)
        )
    return line
