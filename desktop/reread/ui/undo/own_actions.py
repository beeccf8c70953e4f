"""Rename, tag, pin and hide; Undo on cards and turns; and undoing any action."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from reread.model.conversation import Conversation
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.formatting import counted
from reread.ui.reader import Reader
from reread.ui.text.code import write_code
from reread.ui.text.long_text import Content
from reread.ui.undo.diff_area import fitted_area
from reread.ui.widgets.dialogs import Question, ask, finished

_ADD, _REMOVE = "Add tag", "Remove tag"


class OwnActions(QObject):
    def __init__(
        self,
        window: QWidget,
        app: AppState,
        commands: Commands,
        reader: Reader,
        chosen: Callable[[], list[Conversation]],
    ) -> None:
        super().__init__(window)
        self._window, self._app, self._commands, self._reader = window, app, commands, reader
        self._chosen, self._start = chosen, app.tasks.start
        commands.bind(
            {
                "undo": lambda: self._start(self._undo_latest(), replacing="undo"),
                "rename": lambda: self._start(self._rename()),
                "tag": lambda: self._start(self._tag()),
                "pin": lambda: self._start(self._pin()),
                "hide": lambda: self._start(self._hide()),
            }
        )
        requests = reader.view.requests
        requests.revert.connect(lambda key: self._revert_here(key, is_turn=False))
        requests.revert_turn.connect(lambda key: self._revert_here(key, is_turn=True))
        requests.undo.connect(self.undo)
        commands.about_to_show.connect(self._word_commands)

    def undo(self, number: int) -> None:
        self._start(self._undo(number), replacing="undo")

    def revert(self, conversation: Conversation, key: str, *, is_turn: bool = False) -> None:
        # Late, since most launches never revert anything.
        from reread.ui.undo.reverting import revert

        self._start(revert(self._window, self._app, conversation, key, is_turn=is_turn), replacing="revert")

    def _revert_here(self, key: str, *, is_turn: bool) -> None:
        if self._reader.conversation:
            self.revert(self._reader.conversation, key, is_turn=is_turn)

    async def _undo_latest(self) -> None:
        app = self._app
        own = app.own_actions[::-1]
        records = await app.tasks.write(lambda: [app.history.journal.record(number) for number in own])
        if record := next((each for each in records if each and each.state == "done"), None):
            await self._undo(record.id)
        else:
            app.announced.emit(
                "There is nothing to undo since this launch. Tools > Activity has earlier actions."
            )

    async def _undo(self, number: int) -> None:
        app, activity = self._app, self._app.history.activity
        self._reader.draft.flush()
        record, writes_files = await app.tasks.write(
            lambda: (activity.journal.record(number), activity.writes_files(number))
        )
        assert record
        if writes_files:
            preview = await app.tasks.read(lambda: activity.preview_undo(number))
            is_patch = preview.startswith("--- ")
            content = Content(
                preview,
                lambda block, text, _line: write_code(block, text, "diff"),
                line_count=preview.count("\n"),
            )
            body = fitted_area(content, app.tasks) if is_patch else None
            text = f"{record.label}\n\n{'This writes the following.' if is_patch else preview}"
            if not await ask(self._window, "Undo this action?", text, "Undo", body=body):
                return
            app.announced.emit("Undoing…")
        await (app.tasks.read if writes_files else app.tasks.write)(lambda: activity.undo(number))
        app.announced.emit(f"Undone: {record.label}")
        app.reload()
        app.request("refresh")

    def _selection(self) -> list[Conversation]:
        if not (chosen := self._chosen()):
            self._app.announced.emit("Select a conversation first.")
        return chosen

    def _word_commands(self) -> None:
        chosen = self._chosen()
        self._commands["pin"].setText(
            "Un&pin" if chosen and all(conversation.is_pinned for conversation in chosen) else "&Pin"
        )
        self._commands["hide"].setText(
            "Un&hide" if chosen and all(conversation.is_hidden for conversation in chosen) else "&Hide"
        )

    async def _rename(self) -> None:
        if chosen := self._selection():
            box = _name_box("Title", chosen[0].title)
            heading = "Rename" if len(chosen) == 1 else f"Rename {counted(len(chosen), 'conversation')}"
            if await self._ask_with(
                box, heading, "Leave it empty to go back to the agent's own title.", "Rename"
            ):
                await self._app.perform(
                    partial(
                        self._app.history.annotation_editor.rename,
                        self._app.snapshot,
                        chosen,
                        box.text(),
                    )
                )

    async def _tag(self) -> None:
        if not (chosen := self._selection()):
            return
        snapshot, box = self._app.snapshot, _name_box("Tag", "")
        completer = QCompleter(
            sorted({tag for conversation in snapshot.conversations for tag in conversation.tags}), box
        )
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        box.setCompleter(completer)
        present = sorted({tag for conversation in chosen for tag in conversation.tags})
        heading, text = (
            f"Tag {counted(len(chosen), 'conversation')}",
            f"Tags now: {', '.join(present)}" if present else "Commas separate several.",
        )
        if answer := await self._ask_with(box, heading, text, _ADD, *[_REMOVE] * bool(present)):
            for tag in [each for each in box.text().split(",") if each.strip()] or [""]:
                await self._app.perform(
                    partial(
                        self._app.history.annotation_editor.tag,
                        snapshot,
                        chosen,
                        tag,
                        is_on=answer == _ADD,
                    )
                )

    async def _pin(self) -> None:
        if chosen := self._selection():
            is_on = not all(conversation.is_pinned for conversation in chosen)
            await self._app.perform(
                partial(
                    self._app.history.annotation_editor.pin,
                    self._app.snapshot,
                    chosen,
                    is_on=is_on,
                )
            )

    async def _hide(self) -> None:
        if chosen := self._selection():
            is_on = not all(conversation.is_hidden for conversation in chosen)
            await self._app.perform(
                partial(
                    self._app.history.annotation_editor.hide,
                    self._app.snapshot,
                    chosen,
                    is_on=is_on,
                )
            )

    async def _ask_with(self, box: QLineEdit, heading: str, text: str, *answers: str) -> str | None:
        dialog = Question(self._window, heading, text, answers, body=box)
        box.setFocus()
        number = await finished(dialog)
        return answers[number - 1] if number else None


def _name_box(name: str, text: str) -> QLineEdit:
    box = QLineEdit(text, maxLength=200, placeholderText=name)
    box.setAccessibleName(name)
    box.selectAll()
    return box
