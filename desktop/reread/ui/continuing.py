"""Continue in the agent, and Copy resume command."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from reread.model.errors import RereadError
from reread.reading.resumes import resume_of
from reread.ui.commands import Commands
from reread.ui.controls import button
from reread.ui.formatting import source_label, tooltip
from reread.ui.reader import Reader
from reread.ui.session import Session


class ContinueActions(QObject):
    def __init__(self, session: Session, commands: Commands, reader: Reader) -> None:
        super().__init__(reader)
        self._session, self._reader, self._command = session, reader, commands["continue"]
        self._is_launching = False
        self.button = button("", self._command.trigger, style="primary")
        reader.draft.buttons.addWidget(self.button)
        commands.bind(
            {
                "continue": lambda: session.tasks.start(self._continue()),
                "copy_resume": lambda: session.tasks.start(self._copy()),
            }
        )
        reader.changed.connect(self._offer)
        self._offer()

    def _offer(self) -> None:
        found = self._reader.conversation
        try:
            resume = found and resume_of(self._session.shelf, found)
        except RereadError:
            resume = None
        agent = source_label(found.copy.source) if found and resume else "the agent"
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
        session, found, box = self._session, self._reader.conversation, self._reader.draft
        if found is None or self._is_launching:
            return
        shelf, draft = session.shelf, box.text
        box.flush()
        self._is_launching = True
        self._offer()
        try:
            took_draft = await session.tasks.read(
                lambda: session.history.continuing.launch(shelf, found, draft)
            )
        finally:
            self._is_launching = False
            self._offer()
        if took_draft:
            box.flush()
            # So that Ctrl+Z means the action, and not the box's own undo.
            self._reader.view.setFocus()
            await session.perform(lambda: session.history.continuing.clear_draft(shelf, found, draft))
        else:
            session.announced.emit("Opened a terminal." + " The draft stays here." * bool(draft.strip()))

    async def _copy(self) -> None:
        session, shelf = self._session, self._session.shelf
        if found := self._reader.conversation:
            line = await session.tasks.read(lambda: session.history.continuing.command_line(shelf, found))
            QGuiApplication.clipboard().setText(line)
            session.announced.emit(f"Copied: {line}")
