"""The conversation's title and facts, with its main commands."""

from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QWidget

from reread.conversations.source_info import source_label
from reread.model.conversation import Conversation
from reread.model.projects import project_name
from reread.model.text import counted
from reread.ui.app_state import AppState
from reread.ui.commands import MORE_MENU, Commands
from reread.ui.formatting import dotted, short_number, tooltip
from reread.ui.tasks import Tasks
from reread.ui.usage.text import cost_text, usage_lines
from reread.ui.widgets.controls import Header, button

_STATES = {"archive-only": "archives only", "deleted": "deleted by the agent"}


class ConversationHeader(Header):
    def __init__(self, app: AppState, tasks: Tasks, commands: Commands) -> None:
        more: QWidget = button(
            "⋯", lambda: commands.pop_up(MORE_MENU, more, more.rect().bottomLeft()), name="More"
        )
        find, export = (button(name.title(), commands[name].trigger) for name in ("find", "export"))
        super().__init__(find, export, more)
        self._app, self._tasks = app, tasks
        self._unpriced: Conversation | None = None

    def describe(self, conversation: Conversation) -> None:
        copy, tokens = conversation.copy, conversation.usage_with_subagents.total_tokens
        count = conversation.subagents.count if conversation.subagents else 0
        subagents = f" with {counted(count, 'subagent')}" if count else ""
        facts = dotted(
            source_label(copy.source),
            project_name(conversation.project),
            "" if tokens is None else f"{short_number(tokens)} tokens{subagents}",
            conversation.relation if conversation.parent_links else "",
            _STATES.get(copy.metadata.state),
            "" if copy.complete else "still reading…",
        )
        self.set_text(conversation.title, facts)
        self._tasks.cancel("cost")
        self._explain_usage(conversation)
        self._unpriced = conversation if tokens is not None else None
        if self.underMouse():
            self._find_cost()

    def enterEvent(self, event: QEnterEvent) -> None:
        self._find_cost()

    def _find_cost(self) -> None:
        """Adds the cost to the tooltip. It waits for the pointer, since the price table is slow to load."""
        if self._unpriced:
            self._tasks.start(self._add_cost(self._unpriced), replacing="cost")
            self._unpriced = None

    async def _add_cost(self, conversation: Conversation) -> None:
        family = self._app.snapshot.with_subagents([conversation])
        total = (await self._tasks.read(lambda: self._app.history.usage.of(family))).total
        name = "Estimated cost" if total.is_estimate else "Cost"
        self._explain_usage(conversation, f"{name}: {cost_text(total).removeprefix('cost ')}")

    def _explain_usage(self, conversation: Conversation, cost: str = "") -> None:
        lines = (conversation.project, *usage_lines(conversation), cost)
        self.facts.setToolTip(tooltip("\n".join(filter(None, lines))))
