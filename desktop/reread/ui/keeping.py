"""Says when a kept copy is on show, and that copies are kept at all. Restore and Forget."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from reread.conversations.source_info import is_restorable
from reread.features import keeping
from reread.model.conversation import Conversation
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.formatting import counted
from reread.ui.reader import Reader
from reread.ui.widgets.controls import Banner
from reread.ui.widgets.dialogs import Question, ask, finished, tell

_WHY = {
    "deleted": "The agent has deleted this conversation. This is Reread's kept copy.",
    "offline": "This conversation's folder is not there now. This is Reread's kept copy.",
    "earlier": "This is Reread's copy from before the agent rewrote this conversation shorter.",
}


class KeepActions(QObject):
    def __init__(
        self,
        window: QWidget,
        app: AppState,
        commands: Commands,
        reader: Reader,
        chosen: Callable[[], list[Conversation]],
        show_preferences: Callable[[str], None],
    ) -> None:
        super().__init__(window)
        self._window, self._app, self._reader, self._chosen = window, app, reader, chosen
        self._restore_command, start = commands["restore"], app.tasks.start
        self.banner = Banner({"Restore": commands["restore"].trigger, "Forget…": commands["forget"].trigger})
        self.notice = Banner({"Change…": lambda: show_preferences("Keeping"), "OK": self._dismiss})
        reader.column.insertWidget(1, self.banner)
        reader.column.insertWidget(0, self.notice)
        commands.bind({"restore": lambda: start(self._restore()), "forget": lambda: start(self._forget())})
        reader.changed.connect(self._describe)
        self._describe()

    async def tell_of_keeping(self) -> None:
        notice = await self._app.tasks.read(self._app.history.keep_rules.notice)
        self.notice.say(notice or "")

    def _dismiss(self) -> None:
        self.notice.hide()
        self._app.tasks.write_soon(self._app.history.keep_rules.note_told)

    def _describe(self) -> None:
        copy = self._reader.conversation.copy if self._reader.conversation else None
        kept = copy.metadata.kept if copy else None
        self.banner.say(_WHY[kept] if kept else "")
        self._restore_command.setEnabled(copy is not None and is_restorable(copy))
        self.banner.links["Restore"].setVisible(self._restore_command.isEnabled())

    async def _restore(self) -> None:
        app, snapshot = self._app, self._app.snapshot
        if conversation := self._reader.conversation:
            text = f"{conversation.copy.folder} is not there. If it is only offline, bring it back instead."
            if conversation.copy.metadata.kept == "offline" and not await ask(
                self._window, "Make the folder anew?", text, "Restore"
            ):
                return
            await app.perform(
                lambda: keeping.restore(app.history.activity, snapshot, conversation), is_slow=True
            )
            app.request("refresh")
            if conversation.copy.reader != conversation.copy.source:
                number, journal = app.own_actions[-1], app.history.journal
                if record := await app.tasks.read(lambda: journal.record(number)):
                    await tell(self._window, "One step is left", f"{record.label} to {record.detail}")

    async def _forget(self) -> None:
        app, snapshot, chosen = self._app, self._app.snapshot, self._chosen()
        if not chosen:
            return
        what = f"“{chosen[0].title}”" if len(chosen) == 1 else counted(len(chosen), "conversation")
        text = (
            "Everything that Reread holds of it and of its subagents is erased: copies, backups, search index, notes"
            " and drafts. The agent's own files stay, but are not read again.\n\nThis cannot be undone."
        )
        question = Question(self._window, f"Forget {what}?", text, ["Forget"])
        question.make_default("Cancel")
        if await finished(question):
            self._reader.close_conversation()
            app.announced.emit(f"Forgetting {what}…")
            # After any draft that is still being saved; and on another thread, so as not to hold up the next.
            await app.tasks.write(lambda: None)
            await app.tasks.read(lambda: app.history.eraser.forget(snapshot, chosen))
            app.announced.emit(f"Forgot {what}")
            app.request("refresh")
