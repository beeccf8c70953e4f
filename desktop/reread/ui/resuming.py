"""Continues a conversation in its agent, or copies the command that does."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPushButton, QWidget
from shiboken6 import isValid

from reread.conversations.source_info import source_label
from reread.features.resuming import resume_of
from reread.model.conversation import Conversation
from reread.model.errors import RereadError
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.formatting import tooltip

_OPENS = "Opens a terminal that resumes this session."
_SENDS_DRAFT = (
    " Your draft is the next prompt, below any edits that you have reverted since the agent's last turn."
)


def agent_name(app: AppState, conversation: Conversation | None) -> str:
    return source_label(conversation.copy.source) if conversation and _tip(app, conversation) else "the agent"


async def copy_command(app: AppState, conversation: Conversation) -> None:
    snapshot = app.snapshot
    line = await app.tasks.read(lambda: app.history.resumer.command_line(snapshot, conversation))
    QGuiApplication.clipboard().setText(line)
    app.announced.emit(f"Copied: {line}")


def _tip(app: AppState, conversation: Conversation) -> str:
    """Says what continuing would do. It is empty if the conversation cannot be continued."""
    try:
        return _OPENS + _SENDS_DRAFT * (resume_of(app.snapshot, conversation).prompt_option is not None)
    except RereadError:
        return ""


class ContinueButton(QPushButton):
    """Opens a terminal that resumes the conversation. It is hidden where that is not possible."""

    _conversation: Conversation

    def __init__(self, app: AppState, commands: Commands) -> None:
        super().__init__()
        self.setObjectName("primary")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._app = app
        self.clicked.connect(commands["continue"].trigger)

    def describe(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.setText(f"Continue in {agent_name(self._app, conversation)}")
        self.setToolTip(tooltip(_tip(self._app, conversation)))
        self.setVisible(bool(self.toolTip()))

    async def launch(self, draft: str, *, then_focus: QWidget) -> None:
        if not self.isEnabled():
            return
        app, snapshot, conversation = self._app, self._app.snapshot, self._conversation
        app.drafts.flush()
        self.setEnabled(False)
        try:
            took_draft = await app.tasks.read(
                lambda: app.history.resumer.launch(snapshot, conversation, draft)
            )
        finally:
            if isValid(self):
                self.setEnabled(True)
        if took_draft:
            app.drafts.flush()
            # So that Ctrl+Z means the action, and not the draft box's own undo.
            if isValid(then_focus):
                then_focus.setFocus()
            await app.perform(lambda: app.history.resumer.clear_draft(snapshot, conversation, draft))
        else:
            app.announced.emit("Opened a terminal." + " The draft stays here." * bool(draft.strip()))
