"""Adding, opening and removing folders from the window."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, QPoint, Signal
from PySide6.QtWidgets import QWidget

from reread.features import folders
from reread.model.conversation import Folder
from reread.model.projects import project_name
from reread.ui.app_state import AppState
from reread.ui.listing.sidebar import Sidebar
from reread.ui.widgets.controls import Banner
from reread.ui.widgets.dialogs import ask, choose_to_open, new_menu

_MINE, _RECEIVED = "It is mine", "I received it"


class FolderActions(QObject):
    opened = Signal(object)

    def __init__(self, window: QWidget, app: AppState, sidebar: Sidebar) -> None:
        super().__init__(window)
        self._window, self._app, self._sidebar = window, app, sidebar
        self._folders, self._start = app.history.folders, app.tasks.start
        sidebar.add_requested.connect(self.add_folder)
        sidebar.customContextMenuRequested.connect(self._show_menu)

    def add_folder(self) -> None:
        self._start(self._add_folder())

    def open_file(self) -> None:
        self._start(self._open_file())

    def open_paths(self, paths: Sequence[str]) -> None:
        for path in paths:
            self._start(self._change(partial(self._folders.open, path)))

    def mark(self, path: str, *, received: bool) -> None:
        self._start(self._change(partial(self._folders.add, path, received=received), reveals=False))

    def remove(self, path: str) -> None:
        self._start(self._remove(path))

    def offers_for(self, folder: Folder) -> dict[str, Callable[[], object]]:
        mark = "Mark as mine" if folder.received else "Mark as received"
        return {
            mark: partial(self.mark, folder.path, received=not folder.received),
            "Remove…": partial(self.remove, folder.path),
        }

    async def _add_folder(self) -> None:
        self._sidebar.clearSelection()
        for path in await choose_to_open(self._window, "Add folder", folder=True):
            explanation = "Received history has its own row in the sidebar, and is never merged with yours."
            heading = f"Whose history is in “{project_name(path)}”?"
            if answer := await ask(self._window, heading, explanation, _MINE, _RECEIVED):
                await self._change(partial(self._folders.add, path, received=answer == _RECEIVED))
        self._app.reload()

    async def _open_file(self) -> None:
        self.open_paths(
            await choose_to_open(self._window, "Open a transcript, an export or a zip", folder=False)
        )

    async def _remove(self, path: str) -> None:
        folder = await self._app.tasks.read(lambda: self._folders.removable(path))
        copies = self._app.history.keep_rules.after_removal(folder)
        explanation = f"Its conversations are erased from Reread's library. The files stay.\n\n{copies}"
        if await ask(self._window, f"Remove “{project_name(path)}”?", explanation, "Remove"):
            history = self._app.history
            await self._app.perform(lambda: folders.remove_folder(history.activity, history.folders, path))
            self._app.request("refresh")

    async def _change(self, change: Callable[[], Folder], *, reveals: bool = True) -> None:
        folder = await self._app.tasks.write(change)
        self._app.request("refresh")
        if reveals:
            self.opened.emit(folder)

    def _show_menu(self, point: QPoint) -> None:
        place = self._sidebar.item_at(self._sidebar.indexAt(point))
        if place and place.identity.kind in ("received", "folder"):
            menu = new_menu(self._sidebar)
            for text, act in self.offers_for(
                Folder(place.identity.value, place.identity.kind == "received")
            ).items():
                menu.addAction(text, act)
            menu.popup(self._sidebar.viewport().mapToGlobal(point))


class ReceivedBanner(Banner):
    """Says that the open conversation is someone else's, and lets one click say otherwise."""

    def __init__(self, actions: FolderActions) -> None:
        self._path = ""
        super().__init__(
            {
                "Mark as mine": lambda: actions.mark(self._path, received=False),
                "Remove…": lambda: actions.remove(self._path),
            }
        )

    def describe(self, received_folder: str) -> None:
        self._path, name = received_folder, project_name(received_folder)
        self.say(received_folder and f"Received in “{name}”, and never merged with your own history.")
