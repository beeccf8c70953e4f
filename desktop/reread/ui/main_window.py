"""Puts the window's parts together, and brings it back as it was left."""

import asyncio
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QCloseEvent,
    QDesktopServices,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QResizeEvent,
)
from PySide6.QtWidgets import QMainWindow, QPlainTextEdit, QSplitter, QWidget

from reread.launch import Launch
from reread.model.conversation import Conversation, Folder
from reread.ui import help, landing
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.compaction.actions import StorageActions
from reread.ui.folder_actions import FolderActions, ReceivedBanner
from reread.ui.formatting import counted
from reread.ui.keeping import KeepActions
from reread.ui.listing.conversation_list import ConversationList
from reread.ui.listing.items import ConversationItem, ListItem
from reread.ui.listing.scopes import EVERYTHING, Scope
from reread.ui.listing.sidebar import Sidebar
from reread.ui.memory.panel import MemoryPanel
from reread.ui.navigation import Navigation
from reread.ui.open_state import SETTING, OpenState
from reread.ui.panels.activity import ActivityPanel
from reread.ui.panels.details import DetailsPanel
from reread.ui.panels.files import FilesPanel
from reread.ui.panels.host import PanelHost
from reread.ui.panels.lineage import LineagePanel
from reread.ui.panels.outline import OutlinePanel
from reread.ui.panels.problems import ProblemsPanel
from reread.ui.reader import Reader
from reread.ui.resuming import ContinueActions
from reread.ui.search.column import SearchColumn
from reread.ui.status_bar import StatusBar
from reread.ui.undo.own_actions import OwnActions
from reread.ui.widgets import keyboard
from reread.ui.widgets.dialogs import Question, finished, tell

if TYPE_CHECKING:
    from reread.features.search import Hit

_ROOM_FOR_ALL = 1240


class MainWindow(QMainWindow):
    def __init__(self, app: AppState, launch: Launch) -> None:
        super().__init__()
        app.setParent(self)
        self.app, self._launch = app, launch
        self.closing = asyncio.Event()
        self._landing: landing.Landing | None = None
        self.commands = Commands(self)
        self.sidebar = Sidebar()
        self.conversation_list = ConversationList(app, self.commands, self.sidebar)
        self.reader = Reader(app, self.commands, remembers=launch.screenshot is None)
        self.search = SearchColumn(app, self.conversation_list, self.commands["search"].shortcut())
        self.navigation = Navigation(app, self.commands, self.reader)
        self.own_actions = OwnActions(self, app, self.commands, self.reader, self.chosen_conversations)
        self.panels = PanelHost(
            self.commands,
            [
                OutlinePanel(self.reader.view, app.tasks, self.navigation.show_entry),
                FilesPanel(app, self.reader, self.own_actions, self.navigation.show_key),
                LineagePanel(app, self.reader),
                DetailsPanel(self.reader, app.tasks),
                MemoryPanel(app, self.commands, self.reader, self.navigation.show_key),
                ActivityPanel(app, self.own_actions.undo),
                ProblemsPanel(app),
            ],
        )
        self.folders = FolderActions(self, app, self.sidebar)
        self.banner = ReceivedBanner(self.folders)
        self.reader.column.insertWidget(1, self.banner)
        self.storage = StorageActions(self, app, self.commands, self.reader, self.chosen_conversations)
        self.continuing = ContinueActions(app, self.commands, self.reader)
        self.keeping = KeepActions(
            self, app, self.commands, self.reader, self.chosen_conversations, self._show_preferences
        )
        self.splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        for part in (self.sidebar, self.search, self.reader, self.panels):
            self.splitter.addWidget(part)
        self.splitter.setStretchFactor(2, 1)
        self.setCentralWidget(self.splitter)
        self.status = StatusBar(app, partial(self.panels.open, ProblemsPanel.name))
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        # It applies the theme, late, since a styled widget is styled again whenever it gets a parent.
        self._open_state = OpenState(self, launch, app.history.settings.get(SETTING) or {})
        self._bind_commands()
        self._connect()
        self._reader_changed()

    async def start(self, opened: list[Folder]) -> None:
        if self._launch.conversation:
            self._show_everything(EVERYTHING)
            self._landing = landing.on_id(self._launch.conversation)
        elif opened:
            self._reveal(opened[0], is_alone=len(opened) == 1)
        else:
            last = self._open_state.state.get("conversation")
            self._landing = landing.on_remembered(last) if last else landing.on_newest()
        self.show()
        self.conversation_list.list_view.setFocus()
        if self._launch.places.reads_usual_folders and not self._launch.screenshot:
            self.app.tasks.start(self.keeping.tell_of_keeping())
        await self.app.start()

    async def shut_down(self) -> None:
        self.reader.flush()
        self._open_state.save()
        self.hide()
        await self.app.close()
        self.reader.view.clear()
        self.deleteLater()

    def is_settled(self) -> bool:
        """Whether all that has been asked for is on screen."""
        app = self.app
        return app.is_up_to_date and app.tasks.is_idle and self.reader.view.is_settled

    def chosen_conversations(self) -> list[Conversation]:
        selected = self.search.selected() if self.search.query else self.conversation_list.selected()
        return selected or ([self.reader.conversation] if self.reader.conversation else [])

    def _bind_commands(self) -> None:
        start, reader = self.app.tasks.start, self.reader
        panes: list[QWidget] = [
            self.sidebar,
            self.conversation_list.list_view,
            self.search.list_view,
            reader.view,
            reader.draft,
            self.panels.pages,
        ]
        self.commands.bind(
            {
                "add_folder": self.folders.add_folder,
                "open_file": self.folders.open_file,
                "refresh": partial(self.app.request, "refresh"),
                "export": lambda: start(self._export()),
                "quit": self.close,
                "search": self.search.offer,
                "filter": self._focus_filter,
                "next_pane": partial(keyboard.move_to_pane, self, panes, 1),
                "previous_pane": partial(keyboard.move_to_pane, self, panes, -1),
                "draft": reader.draft.editor.setFocus,
                "note": reader.draft.note_button.click,
                "copy_id": self._copy_ids,
                "show_in_folder": self._show_in_folder,
                "preferences": self._show_preferences,
                "usage": self._show_usage,
                "demo": help.start_demo,
                "shortcuts": lambda: start(help.show_shortcuts(self, self.commands)),
                "diagnostics": lambda: start(help.copy_diagnostics(self.app)),
                "about": lambda: start(help.show_about(self)),
            }
        )

    def _connect(self) -> None:
        app = self.app
        app.changed.connect(self._snapshot_changed)
        app.failed.connect(lambda text: app.tasks.start(tell(self, "That did not work", text)))
        self.conversation_list.chosen.connect(self._open_item)
        self.search.chosen.connect(self._open_hit)
        self.search.export_requested.connect(lambda: app.tasks.start(self._export(self.search.query)))
        self.search.ended.connect(self.navigation.end_search)
        self.sidebar.clicked.connect(self.search.box.clear)
        self.reader.changed.connect(self._reader_changed)
        self.panels.changed.connect(self._make_room)
        self.folders.opened.connect(self._reveal)

    # Opening

    def show_conversation(self, conversation_id: str) -> None:
        self._show_everything(EVERYTHING)
        self._landing = landing.on_id(conversation_id)
        # Another process may have indexed it only just now.
        self.app.request("refresh")
        self._snapshot_changed()

    def _open_item(self, item: ListItem) -> None:
        self._landing = None
        self.app.tasks.cancel("landing")
        if isinstance(item, ConversationItem):
            self.reader.open(item.conversation)
        else:
            self.reader.open_stray_draft(item.subject)

    def _open_hit(self, hit: "Hit", pattern: re.Pattern[str] | None) -> None:
        self._landing = None
        self.app.tasks.cancel("landing")
        self.navigation.show_hit(hit, pattern, self.search.positions_in(hit.conversation.id))

    def _reveal(self, folder: Folder, *, is_alone: bool = True) -> None:
        # A path inside a known folder has no row of its own, and the browser then shows everything.
        scope = Scope("received" if folder.received else "folder", folder.path)
        self._show_everything(scope if is_alone else EVERYTHING)
        self._landing = landing.on_newest(folder.path)

    def _show_everything(self, scope: Scope) -> None:
        self.search.box.clear()
        self.conversation_list.filter_bar.clear()
        self.conversation_list.show_scope(scope)

    def _snapshot_changed(self) -> None:
        if self._landing:
            self.app.tasks.start(self._land(self._landing), replacing="landing")
        self._explain_empty_reader()

    async def _land(self, choose: landing.Landing) -> None:
        snapshot, is_final = self.app.snapshot, self.app.is_up_to_date
        found = await self.app.tasks.read(lambda: choose(snapshot, is_final))
        if found or is_final:
            self._landing = None
        if found:
            self.reader.open(found)
        self._explain_empty_reader()

    def _reader_changed(self) -> None:
        conversation, stray = self.reader.conversation, self.reader.stray_draft
        # Qt takes "[*]" in a title for a placeholder, unless it is doubled.
        self.setWindowTitle(
            f"{conversation.title} — Reread".replace("[*]", "[*][*]") if conversation else "Reread"
        )
        self.commands.set_has_conversation(conversation is not None)
        self.banner.describe(conversation.copy.scope if conversation else "")
        if not self.reader.is_opening:
            self.conversation_list.mark_open(conversation.id if conversation else stray.id if stray else None)
        self._explain_empty_reader()

    def _explain_empty_reader(self) -> None:
        app, say = self.app, self.reader.placeholder.say
        if self.reader.conversation or self.reader.stray_draft:
            return
        if self._landing or self.reader.is_opening or not app.is_up_to_date:
            say("", "Looking for conversations…")
        elif app.snapshot.conversations:
            say("No conversation is open", "Choose one from the list.")
        else:
            advice = "The agents' usual folders hold none. Add a folder, drop a file or a zip here, or try the demo."
            say(
                "No history found yet",
                advice,
                {"Add folder…": self.folders.add_folder, "Open the demo": help.start_demo},
            )

    # Commands

    def _focus_filter(self) -> None:
        self.search.box.clear()
        self.conversation_list.filter_bar.title.setFocus()
        self.conversation_list.filter_bar.title.selectAll()

    async def _export(self, query: str = "") -> None:
        """The selection, or all the conversations of a search."""
        from reread.ui.export.flow import ExportFlow

        app, snapshot, chosen = self.app, self.app.snapshot, self.chosen_conversations()
        if query:
            chosen = await app.tasks.read(lambda: app.history.search.conversations(query, snapshot))
        await ExportFlow(self, app, chosen, self.reader.view).run()

    def _show_usage(self) -> None:
        from reread.ui.usage import show_usage

        self.search.box.clear()
        self.app.tasks.start(show_usage(self, self.app, self.conversation_list))

    def _show_preferences(self, page: str = "") -> None:
        from reread.ui.preferences.dialog import show_preferences

        self.app.tasks.start(
            show_preferences(self, self.app, self.commands, self.folders, page), replacing="preferences"
        )

    def _copy_ids(self) -> None:
        QGuiApplication.clipboard().setText(
            "\n".join(conversation.id for conversation in self.chosen_conversations())
        )

    def _show_in_folder(self) -> None:
        for conversation in self.chosen_conversations()[:1]:
            QDesktopServices.openUrl(
                QUrl.fromLocalFile(Path(conversation.copy.files[0].partition("!/")[0]).parent)
            )

    # Events

    def focusNextPrevChild(self, next: bool) -> bool:
        has_moved = keyboard.move_focus(self, [self.splitter, self.status], 1 if next else -1)
        self.reader.view.reveal_focus()
        return has_moved

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._make_room()

    def _make_room(self) -> None:
        """In a small window the sidebar gives way to an open panel."""
        self.sidebar.setVisible(self.panels.open_name is None or self.width() >= _ROOM_FOR_ALL)

    def closeEvent(self, event: QCloseEvent) -> None:
        """The event loop must outlive the window, to finish saving."""
        event.ignore()
        if self.reader.draft.are_all_saved:
            self.closing.set()
        else:
            self.app.tasks.start(self._close_after_saving(), replacing="close")

    async def _close_after_saving(self) -> None:
        if unsaved := await self.reader.draft.save_all():
            heading = f"{counted(len(unsaved), 'draft')} could not be saved"
            texts = QPlainTextEdit(readOnly=True, plainText="\n\n".join(unsaved))
            advice = "Reread tries again for as long as it is open. Copy the text somewhere before you quit."
            question = Question(self, heading, advice, ["Quit anyway"], body=texts, dismissal="Stay")
            question.make_default("Stay")
            if not await finished(question):
                return
        self.closing.set()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        self.folders.open_paths([url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()])
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
