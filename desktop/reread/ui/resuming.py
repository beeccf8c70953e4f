"""Continue in the agent, and Copy resume command."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from reread.conversations.source_info import source_label
from reread.features.resuming import resume_of
from reread.model.errors import RereadError
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.formatting import tooltip
from reread.ui.reader import Reader
from reread.ui.widgets.controls import button


class ContinueActions(QObject):
    def __init__(self, app: AppState, commands: Commands, reader: Reader) -> None:
        super().__init__(reader)
        self._app, self._reader, self._command = app, reader, commands["continue"]
        self._is_launching = False
        self.button = button("", self._command.trigger, style="primary")
        reader.draft.buttons.addWidget(self.button)
        commands.bind(
            {
                "continue": lambda: app.tasks.start(self._continue()),
                "copy_resume": lambda: app.tasks.start(self._copy()),
            }
        )
        reader.changed.connect(self._offer)
        self._offer()

    def _offer(self) -> None:
        conversation = self._reader.conversation
        try:
            resume = conversation and resume_of(self._app.snapshot, conversation)
        except RereadError:
            resume = None
        agent = source_label(conversation.copy.source) if conversation and resume else "the agent"
        self._command.setText(f"Co&ntinue in {agent}")
        self._command.setEnabled(bool(resume))
        self.button.setText(f"Continue in {agent}")
        self.button.setVisible(bool(resume))
        self.button.setEnabled(not self._is_launching)
        tip = "Opens a terminal that resumes this session."
        if resume and resume.prompt_option is not None:
            tip += " Your draft is the next prompt, below any edits that you have reverted since the agent's last turn."
        self.button.setToolTip(tooltip(tip))

    async def _continue(self) -> None:
        app, found, box = self._app, self._reader.conversation, self._reader.draft
        if found is None or self._is_launching:
            return
        snapshot, draft = app.snapshot, box.text
        box.flush()
        self._is_launching = True
        self._offer()
        try:
            took_draft = await app.tasks.read(lambda: app.history.resumer.launch(snapshot, found, draft))
        finally:
            self._is_launching = False
            self._offer()
        if took_draft:
            box.flush()
            # So that Ctrl+Z means the action, and not the box's own undo.
            self._reader.view.setFocus()
            await app.perform(lambda: app.history.resumer.clear_draft(snapshot, found, draft))
        else:
            app.announced.emit("Opened a terminal." + " The draft stays here." * bool(draft.strip()))

    async def _copy(self) -> None:
        app, snapshot = self._app, self._app.snapshot
        if found := self._reader.conversation:
            line = await app.tasks.read(lambda: app.history.resumer.command_line(snapshot, found))
            QGuiApplication.clipboard().setText(line)
            app.announced.emit(f"Copied: {line}")
