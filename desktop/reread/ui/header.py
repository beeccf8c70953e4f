"""The conversation's title and facts, with its main commands."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout

from reread.model.conversation import Conversation
from reread.model.usage import Usage
from reread.reading.shelf import project_name
from reread.ui.commands import OVERFLOW, Commands
from reread.ui.controls import ElidedLabel, arrange, button
from reread.ui.dialogs import pop_up
from reread.ui.formatting import dotted, number, short_number, source_label, tooltip
from reread.ui.theme import font

_STATES = {"archive-only": "archives only", "deleted": "deleted by the agent"}


def usage_lines(usage: Usage) -> list[str]:
    figures = {
        "Input": usage.input_tokens,
        "Output": usage.output_tokens,
        "Cache read": usage.cache_read_tokens,
        "Cache write": usage.cache_write_tokens,
    }
    lines = [f"{name}: {number(count)}" for name, count in figures.items() if count is not None]
    return lines if usage.cost_usd is None else [*lines, f"Cost: ${usage.cost_usd:,.4f}"]


class Header(QFrame):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.setObjectName("header")
        self.title = ElidedLabel(font(15, 600))
        self.facts = ElidedLabel(font(12), is_muted=True)
        self.more = button("⋯", self._show_more, name="More")
        self.buttons = [
            button("Find", commands["find"].trigger),
            button("Export", commands["export"].trigger),
            self.more,
        ]
        self._commands = commands
        words = arrange(QVBoxLayout(), self.title, self.facts, spacing=4)
        row = arrange(QHBoxLayout(self), words, *self.buttons, margins=(20, 11, 20, 12), spacing=8)
        row.setStretch(0, 1)

    def describe(self, conversation: Conversation) -> None:
        copy = conversation.copy
        tokens = conversation.usage.total_tokens
        facts = dotted(
            source_label(copy.source),
            project_name(copy.about.project),
            "" if tokens is None else f"{short_number(tokens)} tokens",
            conversation.relation if conversation.ties else "",
            _STATES.get(copy.about.state),
            "" if copy.complete else "still reading…",
        )
        self.say(conversation.title, facts, has_commands=True)
        self.facts.setToolTip(
            tooltip("\n".join(filter(None, (copy.about.project, *usage_lines(conversation.usage)))))
        )

    def say(self, title: str, facts: str, *, has_commands: bool) -> None:
        self.title.setText(title)
        self.title.setToolTip(tooltip(title))
        self.facts.setText(facts)
        self.facts.setToolTip("")
        for each in self.buttons:
            each.setVisible(has_commands)

    def _show_more(self) -> None:
        pop_up(
            self, self._commands.listed(OVERFLOW), self.more.mapToGlobal(QPoint(0, self.more.height() + 2))
        )
