"""Lists the files that the open conversation and its subagents changed, each with its edits."""

from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter

from reread.conversations.snapshot import Snapshot
from reread.features.reverts import short_path
from reread.model.changes import count_lines, gist
from reread.model.conversation import Conversation
from reread.ui.app_state import AppState
from reread.ui.formatting import clock, dotted
from reread.ui.pages.host import PageHost
from reread.ui.pages.location import Location
from reread.ui.panels import Panel
from reread.ui.reverts.flow import start_revert
from reread.ui.theme import colours, font
from reread.ui.widgets.controls import button
from reread.ui.widgets.layout import hbox, vbox
from reread.ui.widgets.list_view import Heading, ListView
from reread.ui.widgets.painting import Span, draw_spans, line_counts, muted, plain

_NO_EDITS = "No change to a file is recorded here. What shell commands change never is."
_KINDS = {"create": "Created", "edit": "Edited", "delete": "Deleted", "move": "Moved"}


@dataclass(frozen=True, slots=True)
class FileHeading(Heading):
    def draw(self, painter: QPainter, area: QRect) -> None:
        name = Span(self.text, font(12, 600), colours().text, elide=Qt.TextElideMode.ElideLeft)
        draw_spans(painter, area, [name])


@dataclass(frozen=True, slots=True)
class EditItem:
    """One change to one file. It holds no transcript, so that a long list keeps little in memory."""

    conversation: Conversation
    key: str
    path: str
    summary: str
    lines: tuple[int, int]
    is_undone: bool
    can_be_undone: bool

    @property
    def identity(self) -> object:
        return self.conversation.id, self.key, self.path

    def describe(self) -> str:
        return dotted(self.path, self.summary, "undone" if self.is_undone else "")

    def draw(self, painter: QPainter, area: QRect) -> None:
        if self.is_undone:
            draw_spans(painter, area, [muted(self.summary)], [muted("Undone")])
        else:
            counts = line_counts(*self.lines) if any(self.lines) else []
            draw_spans(painter, area, [plain(self.summary, 12)], counts)


def _rows(app: AppState, snapshot: Snapshot, conversation: Conversation) -> list[EditItem | Heading]:
    files: dict[str, list[EditItem | Heading]] = {}
    for edit in app.history.reverts.edits(snapshot, conversation):
        call, by = edit.call, "" if edit.conversation.id == conversation.id else "subagent"
        at, is_undone = clock(call.at), call.status == "undone"
        for change in call.changes:
            path, lines = short_path(conversation, change.path), count_lines([change])
            summary = dotted(at, by, (change.kind == "edit" and gist([change])) or _KINDS[change.kind])
            item = EditItem(edit.conversation, call.key, path, summary, lines, is_undone, edit.can_be_undone)
            files.setdefault(path, [FileHeading(path)]).append(item)
    return [row for path in sorted(files) for row in files[path]]


class FilesPanel(Panel):
    name, title = "files", "Files changed"

    def __init__(self, app: AppState, pages: PageHost) -> None:
        super().__init__(app, pages)
        # Whose edits are listed, and the revisions that they were read at.
        self._listed: Conversation | None = None
        self._revisions: object = None
        self.list_view = view = ListView[EditItem]("Files changed", 28)
        self._buttons = [
            button("Undo edit…", lambda: self._revert(is_turn=False)),
            button("Undo this turn…", lambda: self._revert(is_turn=True)),
        ]
        vbox(view, hbox(*self._buttons, margins=(10, 8, 10, 12), spacing=6), on=self)
        view.selectionModel().currentChanged.connect(self._enable_buttons)
        view.chosen.connect(lambda item: pages.go(Location.of(item.conversation, item.key)))

    async def fill(self) -> None:
        snapshot, conversation = self.app.snapshot, self.pages.conversation
        # Following one of its edits into a subagent does not take the list away.
        if conversation and (listed := self._listed):
            callers = snapshot.callers(conversation)
            conversation = next((each for each in callers if each.id == listed.id), conversation)
        family = snapshot.with_subagents([conversation]) if conversation else []
        revisions = self.app.revision, [(each.copy.number, each.copy.revision) for each in family]
        if revisions != self._revisions:
            self._revisions, self._listed = revisions, conversation
            self.tasks.start(self._list_edits(snapshot, conversation), replacing="edits")

    async def _list_edits(self, snapshot: Snapshot, conversation: Conversation | None) -> None:
        rows = await self.tasks.read(lambda: _rows(self.app, snapshot, conversation)) if conversation else []
        self.list_view.set_rows(rows)
        self.list_view.placeholder.set_text("", _NO_EDITS)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        item = self.list_view.current
        for each in self._buttons:
            each.setVisible(bool(self.list_view.rows))
            each.setEnabled(bool(item and item.can_be_undone))

    def _revert(self, *, is_turn: bool) -> None:
        if item := self.list_view.current:
            start_revert(self.app, item.conversation, item.key, is_turn=is_turn)
