"""Continue in the agent, and Copy resume command."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from reread.conversations.source_info import source_label
from reread.features.resuming import resume_of
from reread.model.errors import RereadError
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.controls import button
from reread.ui.formatting import tooltip
from reread.ui.reader import Reader


class ContinueActions(QObject):
    def __init__(self, app_state: AppState, commands: Commands, reader: Reader) -> None:
        super().__init__(reader)
        self._app_state, self._reader, self._command = app_state, reader, commands["continue"]
        self._is_launching = False
        self.button = button("", self._command.trigger, style="primary")
        reader.draft.buttons.addWidget(self.button)
        commands.bind(
            {
                "continue": lambda: app_state.tasks.start(self._continue()),
                "copy_resume": lambda: app_state.tasks.start(self._copy()),
            }
        )
        reader.changed.connect(self._offer)
        self._offer()

    def _offer(self) -> None:
        conversation = self._reader.conversation
        try:
            resume = conversation and resume_of(self._app_state.snapshot, conversation)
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
        app_state, found, box = self._app_state, self._reader.conversation, self._reader.draft
        if found is None or self._is_launching:
            return
        snapshot, draft = app_state.snapshot, box.text
        box.flush()
        self._is_launching = True
        self._offer()
        try:
            took_draft = await app_state.tasks.read(
                lambda: app_state.history.resumer.launch(snapshot, found, draft)
            )
        finally:
            self._is_launching = False
            self._offer()
        if took_draft:
            box.flush()
            # So that Ctrl+Z means the action, and not the box's own undo.
            self._reader.view.setFocus()
            await app_state.perform(lambda: app_state.history.resumer.clear_draft(snapshot, found, draft))
        else:
            app_state.announced.emit("Opened a terminal." + " The draft stays here." * bool(draft.strip()))

    async def _copy(self) -> None:
        app_state, snapshot = self._app_state, self._app_state.snapshot
        if found := self._reader.conversation:
            line = await app_state.tasks.read(lambda: app_state.history.resumer.command_line(snapshot, found))
            QGuiApplication.clipboard().setText(line)
            app_state.announced.emit(f"Copied: {line}")
