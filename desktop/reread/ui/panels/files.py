"""The files that the open conversation and its subagents changed, each with its edits."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QRect, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from reread.features.reverts import Edit, short_path
from reread.model.changes import count_lines, gist
from reread.model.conversation import Conversation
from reread.ui.app_state import AppState
from reread.ui.formatting import clock, dotted, number
from reread.ui.panels.host import Panel
from reread.ui.reader import Reader
from reread.ui.theme import colours, font
from reread.ui.undo.own_actions import OwnActions
from reread.ui.widgets.controls import Placeholder, arrange, button
from reread.ui.widgets.list_view import Heading, ListView
from reread.ui.widgets.painting import Span, draw_spans

_KINDS = {"create": "Created", "edit": "Edited", "delete": "Deleted", "move": "Moved"}


@dataclass(frozen=True, slots=True)
class FileHeading(Heading):
    def draw(self, painter: QPainter, area: QRect) -> None:
        draw_spans(
            painter, area, [Span(self.text, font(12, 600), colours().text, elide=Qt.TextElideMode.ElideLeft)]
        )


@dataclass(frozen=True, slots=True)
class EditItem:
    """Holds no transcript, so that a long list keeps little in memory."""

    conversation: Conversation
    key: str
    path: str
    words: str
    lines: tuple[int, int]
    is_undone: bool
    can_be_undone: bool

    @property
    def identity(self) -> object:
        return self.conversation.id, self.key, self.path

    def describe(self) -> str:
        return dotted(self.path, self.words, "undone" if self.is_undone else "")

    def draw(self, painter: QPainter, area: QRect) -> None:
        palette, small = colours(), font(12)
        right = [
            Span(f"+{number(self.lines[0])}", small, palette.good, 4),
            Span(f"−{number(self.lines[1])}", small, palette.bad),
        ]
        left = [Span(self.words, small, palette.muted if self.is_undone else palette.text)]
        draw_spans(
            painter,
            area,
            left,
            [Span("Undone", small, palette.muted)] if self.is_undone else right * any(self.lines),
        )


def _rows(
    conversation: Conversation, edits: list[Edit], pause: Callable[[], None]
) -> list[EditItem | Heading]:
    files: dict[str, list[EditItem | Heading]] = {}
    for edit in edits:
        pause()
        by = "" if edit.conversation.id == conversation.id else "subagent"
        for change in edit.call.changes:
            path, words = (
                short_path(conversation, change.path),
                dotted(
                    clock(edit.call.at), by, (change.kind == "edit" and gist([change])) or _KINDS[change.kind]
                ),
            )
            is_undone = edit.call.status == "undone"
            item = EditItem(
                edit.conversation,
                edit.call.key,
                path,
                words,
                count_lines([change]),
                is_undone,
                edit.can_be_undone,
            )
            files.setdefault(path, [FileHeading(path)]).append(item)
    return [row for path in sorted(files) for row in files[path]]


class FilesPanel(Panel):
    name = "files"
    title = "Files changed"

    def __init__(
        self,
        app: AppState,
        reader: Reader,
        actions: OwnActions,
        go_to: Callable[[Conversation, str], None],
    ) -> None:
        super().__init__()
        self._app, self._reader, self._actions, self._go_to = app, reader, actions, go_to
        self._listed: Conversation | None = None
        self.list_view: ListView[EditItem] = ListView("listing", "Files changed", 28)
        self.list_view.setSelectionMode(ListView.SelectionMode.SingleSelection)
        self._placeholder = Placeholder()
        self._buttons = [
            button("Undo edit…", lambda: self._revert(is_turn=False)),
            button("Undo this turn…", lambda: self._revert(is_turn=True)),
        ]
        footer = arrange(QHBoxLayout(), *self._buttons, margins=(10, 8, 10, 12), spacing=6)
        arrange(QVBoxLayout(self), self.list_view, self._placeholder, footer).setStretch(1, 1)
        self.list_view.selectionModel().currentChanged.connect(self._moved)
        reader.changed.connect(self.refresh)
        app.changed.connect(self.refresh)
        self._stamp: object = None

    def fill(self) -> None:
        snapshot, conversation = self._app.snapshot, self._reader.conversation
        # Following one of its edits into a subagent does not take the list away.
        if conversation and self._listed:
            conversation = next(
                (found for found in snapshot.callers(conversation) if found.id == self._listed.id),
                conversation,
            )
        family = snapshot.with_subagents([conversation]) if conversation else []
        stamp = self._app.revision, [(found.copy.number, found.copy.revision) for found in family]
        if stamp != self._stamp:
            self._stamp, self._listed = stamp, conversation
            self._app.tasks.start(self._fill(conversation), replacing="files")

    async def _fill(self, conversation: Conversation | None) -> None:
        rows, app, snapshot = [], self._app, self._app.snapshot
        if conversation:
            rows = await app.tasks.read_in_turns(
                lambda pause: _rows(
                    conversation, app.history.reverts.edits(snapshot, conversation, pause), pause
                )
            )
        self.list_view.set_rows(rows)
        self.list_view.setVisible(bool(rows))
        self._placeholder.say(
            "", "No change to a file is recorded here. What shell commands change never is."
        )
        self._placeholder.setVisible(not rows)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        item = self.list_view.item_at(self.list_view.currentIndex())
        for each in self._buttons:
            each.setVisible(bool(self.list_view.rows))
            each.setEnabled(bool(item and item.can_be_undone))

    def _moved(self, index: QModelIndex) -> None:
        self._enable_buttons()
        if not self.list_view.is_quiet and (item := self.list_view.item_at(index)):
            self._go_to(item.conversation, item.key)

    def _revert(self, *, is_turn: bool) -> None:
        if item := self.list_view.item_at(self.list_view.currentIndex()):
            self._actions.revert(item.conversation, item.key, is_turn=is_turn)
