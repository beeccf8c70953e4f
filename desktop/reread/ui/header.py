"""The conversation's title and facts, with its main commands."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout

from reread.conversations.source_info import source_label
from reread.model.conversation import Conversation
from reread.model.projects import project_name
from reread.ui.app_state import AppState
from reread.ui.commands import OVERFLOW, Commands
from reread.ui.formatting import counted, dotted, number, short_number, tooltip
from reread.ui.theme import font
from reread.ui.widgets.controls import ElidedLabel, arrange, button
from reread.ui.widgets.dialogs import pop_up

if TYPE_CHECKING:
    from reread.features.usage import Tally

_STATES = {"archive-only": "archives only", "deleted": "deleted by the agent"}


def subagents_text(conversation: Conversation) -> str:
    return f"with {counted(conversation.subagents.count, 'subagent')}" if conversation.subagents else ""


def usage_lines(conversation: Conversation) -> list[str]:
    """The token counts of the conversation and its subagents, and then the subagents' share."""
    usage = conversation.usage_with_subagents
    figures = {
        "Input": usage.input_tokens,
        "Output": usage.output_tokens,
        "Cache read": usage.cache_read_tokens,
        "Cache write": usage.cache_write_tokens,
        "Of these, by subagents": conversation.subagents.usage.total_tokens
        if conversation.subagents
        else None,
    }
    return [f"{name}: {number(count)}" for name, count in figures.items() if count is not None]


def cost_text(tally: "Tally") -> str:
    if (cost := tally.usage.cost_usd) is None:
        return "cost unknown"
    amount = f"{'≈ ' * tally.is_estimate}${cost:,.{2 if cost >= 0.1 else 4}f}"
    amount = "under $0.0001" if 0 < cost < 0.0001 else amount
    return f"{amount} + unknown" if tally.unpriced_calls else amount


class Header(QFrame):
    def __init__(self, app: AppState, commands: Commands) -> None:
        super().__init__()
        self._app = app
        self._unpriced: Conversation | None = None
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
        tokens = conversation.usage_with_subagents.total_tokens
        facts = dotted(
            source_label(copy.source),
            project_name(conversation.project),
            "" if tokens is None else f"{short_number(tokens)} tokens {subagents_text(conversation)}".strip(),
            conversation.relation if conversation.parent_links else "",
            _STATES.get(copy.metadata.state),
            "" if copy.complete else "still reading…",
        )
        self.say(conversation.title, facts, has_commands=True)
        self._explain_usage(conversation)
        self._unpriced = conversation if tokens is not None else None
        if self.underMouse():
            self._find_cost()

    def enterEvent(self, event: QEnterEvent) -> None:
        self._find_cost()

    def _find_cost(self) -> None:
        """The price table takes a third of a second to load, so it waits until the cost may be wanted."""
        if self._unpriced:
            self._app.tasks.start(self._add_cost(self._unpriced), replacing="cost")
            self._unpriced = None

    async def _add_cost(self, conversation: Conversation) -> None:
        family = self._app.snapshot.with_subagents([conversation])
        total = (await self._app.tasks.read(lambda: self._app.history.usage.of(family))).total
        name = "Estimated cost" if total.is_estimate else "Cost"
        self._explain_usage(conversation, f"{name}: {cost_text(total).removeprefix('cost ')}")

    def _explain_usage(self, conversation: Conversation, cost: str = "") -> None:
        lines = (conversation.project, *usage_lines(conversation), cost)
        self.facts.setToolTip(tooltip("\n".join(filter(None, lines))))

    def say(self, title: str, facts: str, *, has_commands: bool) -> None:
        self.title.setText(title)
        self.title.setToolTip(tooltip(title))
        self.facts.setText(facts)
        self.facts.setToolTip("")
        self._unpriced = None
        self._app.tasks.cancel("cost")
        for each in self.buttons:
            each.setVisible(has_commands)

    def _show_more(self) -> None:
        pop_up(
            self, self._commands.listed(OVERFLOW), self.more.mapToGlobal(QPoint(0, self.more.height() + 2))
        )
