"""What the Storage dialog lists below the conversations. A new kind of thing is a class, added to `SECTIONS`."""

from collections.abc import Callable

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from reread.features.compaction import Interruption
from reread.model import times
from reread.model.actions import BACKUP_DAYS
from reread.model.sizes import size_text
from reread.ui.app_state import AppState
from reread.ui.compaction.flow import offer_roll_back
from reread.ui.compaction.size_list import SizeList, SizeRow
from reread.ui.formatting import counted
from reread.ui.theme import font
from reread.ui.widgets.controls import ElidedLabel, Link, arrange
from reread.ui.widgets.dialogs import Question, ask, finished

# The dialog runs one thing at a time under this name, and cancels it on closing.
WORK = "storage work"


class Section(QWidget):
    """A line of words with one link, and room for details below. The dialog refreshes after the link's work."""

    link_text = ""

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self.app = app
        self.summary = ElidedLabel(font(13))
        self.link = Link(None, self.link_text, lambda: app.tasks.start(self._act(), replacing=WORK))
        row = arrange(QHBoxLayout(), self.summary, self.link, spacing=8)
        row.setStretch(0, 1)
        self.column = arrange(QVBoxLayout(self), row, spacing=6)
        self.hide()

    async def refresh(self) -> None:
        """Also shows the section, or hides it."""
        raise NotImplementedError

    async def act(self) -> None:
        raise NotImplementedError

    async def _act(self) -> None:
        await self.act()
        self.app.reload()


class Interruptions(Section):
    link_text = "Roll back…"
    _found: list[Interruption]

    async def refresh(self) -> None:
        known, history = self.app.snapshot.conversations, self.app.history
        self._found = await self.app.tasks.read(lambda: history.storage.interruptions(known, known))
        count = counted(len(self._found), "interrupted compaction")
        self.summary.setText(f"{count} found, which the agent cannot get past.")
        self.setVisible(bool(self._found))

    async def act(self) -> None:
        await offer_roll_back(self.window(), self.app, self._found)


class Backups(Section):
    link_text = "Clear…"

    def __init__(self, app: AppState) -> None:
        super().__init__(app)
        self.lines = SizeList(("Backup", "Size", "Expires"), most=3)
        self.column.addWidget(self.lines)

    async def refresh(self) -> None:
        backups = await self.app.tasks.read(lambda: self.app.history.storage.backups())
        size = size_text(sum(backup.size for backup in backups))
        held = f"{counted(len(backups), 'backup')}, {size}" if backups else "No backups"
        self.summary.setText(f"{held}. A backup lets you undo its action for {BACKUP_DAYS} days.")
        self.link.setVisible(any(backup.expires_at for backup in backups))
        self.lines.show_rows(
            [
                SizeRow(each.folder, each.label, (size_text(each.size), _expiry(each.expires_at)))
                for each in backups
            ]
        )
        self.lines.setVisible(bool(backups))
        self.show()

    async def act(self) -> None:
        text = "The compactions and reverts that they belong to can then no longer be undone."
        if await ask(self.window(), "Clear the backups?", text, "Clear"):
            await self.app.tasks.read(self.app.history.activity.clear_backups)


class KeptCopies(Section):
    link_text = "Erase all…"

    async def refresh(self) -> None:
        history = self.app.history
        size, is_on = await self.app.tasks.read(
            lambda: (history.keeper.copies.size(), history.keep_rules.is_on())
        )
        self.summary.setText(
            f"Kept copies take {size_text(size)}. Keeping is {'on' if is_on else 'off'}; see Preferences."
        )
        self.link.setVisible(size > 0)
        self.show()

    async def act(self) -> None:
        only = counted(
            sum(1 for conversation in self.app.snapshot.conversations if conversation.copy.metadata.kept),
            "conversation",
        )
        text = f"They are all that is left of {only}. This cannot be undone. The rest may be copied again."
        question = Question(self.window(), "Erase all kept copies?", text, ["Erase"])
        question.make_default("Cancel")
        if await finished(question):
            await self.app.tasks.read(self.app.history.keeper.copies.erase_all)
            self.app.request("refresh")


def _expiry(at: int | None) -> str:
    return "Kept" if at is None else times.local(at).date().isoformat()


SECTIONS: tuple[Callable[[AppState], Section], ...] = (Interruptions, KeptCopies, Backups)
