"""Conversation > Compact…, Tools > Storage…, and the offer to compact what has been opened."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from reread.features.compaction import is_worth_compacting, objection, reclaimable
from reread.model.conversation import Conversation
from reread.model.sizes import size_text
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.reader import Reader
from reread.ui.widgets.controls import Banner


class StorageActions(QObject):
    def __init__(
        self,
        window: QWidget,
        app: AppState,
        commands: Commands,
        reader: Reader,
        chosen: Callable[[], list[Conversation]],
    ) -> None:
        super().__init__(window)
        self._window, self._app, self._reader, self._chosen = window, app, reader, chosen
        self._command = commands["compact"]
        self._usual_text = self._command.text()
        self._declined: set[str] = set()
        self.banner = Banner({"Compact…": self._accept_offer, "Not now": self._decline_offer})
        reader.column.insertWidget(1, self.banner)
        reader.changed.connect(self._offer)
        commands.bind({"compact": lambda: self._compact(chosen()), "storage": self._show_storage})
        commands.about_to_show.connect(self._word_command)

    def _compact(self, conversations: list[Conversation]) -> None:
        # Late, like the dialog below, since most launches need neither.
        from reread.ui.compaction.flow import compact

        self._app.tasks.start(compact(self._window, self._app, conversations), replacing="compact")

    def _show_storage(self) -> None:
        from reread.ui.compaction.storage_dialog import show_storage

        self._app.tasks.start(show_storage(self._window, self._app))

    def _word_command(self) -> None:
        reasons = {objection(conversation.copy) for conversation in self._chosen()}
        is_possible = not reasons or None in reasons
        self._command.setEnabled(is_possible)
        if is_possible:
            self._command.setText(self._usual_text)
        else:
            reason = str(reasons.pop()) if len(reasons) == 1 else "None of these can be compacted."
            self._command.setText(f"Compact ({reason.removesuffix('.')})")

    def _offer(self) -> None:
        conversation = self._reader.conversation
        if (
            conversation is None
            or conversation.id in self._declined
            or not is_worth_compacting(conversation.copy)
        ):
            self.banner.hide()
            return
        obsolete, total = (
            size_text(reclaimable(conversation.copy)),
            size_text(conversation.copy.metadata.total_bytes or 0),
        )
        self.banner.say(f"{obsolete} of this transcript's {total} is obsolete.")

    def _accept_offer(self) -> None:
        if self._reader.conversation:
            self._compact([self._reader.conversation])

    def _decline_offer(self) -> None:
        if self._reader.conversation:
            self._declined.add(self._reader.conversation.id)
        self._offer()
