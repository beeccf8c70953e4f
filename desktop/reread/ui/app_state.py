"""What every part of the window shares: the history, its latest listing, and the indexer's progress."""

import asyncio
import linecache
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from PySide6.QtCore import QObject, QTimer, Signal

from reread.background_sync import KeepUpdate, Request, SearchUpdate, Update
from reread.conversations.snapshot import Snapshot
from reread.history import History
from reread.model.conversation import Folder, Problem
from reread.model.errors import LibraryDamaged, Outdated, RereadError
from reread.model.progress import Progress
from reread.processes import return_freed_memory
from reread.ui.background.process import ChildProcess
from reread.ui.tasks import Tasks

# The indexer's first word has everything listed again, which would hold up the first screen.
_HEAD_START_SECONDS = 0.3
_LOAD_ACTIONS_MILLISECONDS = 1500
_TRIM_MILLISECONDS = 15_000


class AppState(QObject):
    changed = Signal()
    progressed = Signal()
    search_grew = Signal()
    failed = Signal(str)
    announced = Signal(str)

    def __init__(self, history: History, indexing: ChildProcess) -> None:
        super().__init__()
        self.history = history
        self.tasks = Tasks(self._report)
        self.snapshot = Snapshot([], [])
        self.problems: list[Problem] = []
        # Received files that gave no conversation, apart from those among the problems.
        self.skipped: list[Problem] = []
        self.folders: list[Folder] = []
        self.progress: Progress | None = None
        self.indexing_failure: str | None = None
        # Whether the shelf holds all that the indexer has been asked for.
        self.is_up_to_date = False
        # Changes with every action and undo, in any process.
        self.revision: object = None
        self.own_actions: list[int] = []
        self.search_progress: Progress | None = None
        self._is_search_level = False
        self._indexing = indexing
        self._keeping_problems: list[Problem] = []
        self._serial = 0
        self._update: Update | None = None
        self._is_stale = self._is_loading = self._is_closed = False
        trimming = QTimer(self, interval=_TRIM_MILLISECONDS)
        trimming.timeout.connect(lambda: self.tasks.start(self.tasks.read(_trim)))
        trimming.start()

    @property
    def is_searchable(self) -> bool:
        """Whether a search covers everything."""
        return self.is_up_to_date and self._is_search_level

    async def start(self) -> None:
        self._is_loading = True
        try:
            await self._load()
        except LibraryDamaged:
            self.request("rebuild")
        finally:
            self.tasks.start(self._listen(_HEAD_START_SECONDS if self.snapshot.conversations else 0))
        self.tasks.start(self._recover())
        QTimer.singleShot(_LOAD_ACTIONS_MILLISECONDS, self, self._load_actions)

    def _load_actions(self) -> None:
        """Importing them takes longer than a frame, so it must not be left to the first click."""
        self.tasks.start(self.tasks.read(lambda: self.history.activity))

    async def _listen(self, delay: float) -> None:
        loop = asyncio.get_running_loop()

        def receive(update: Update | SearchUpdate | KeepUpdate | None) -> None:
            with suppress(RuntimeError):
                if not self._is_closed:
                    loop.call_soon_threadsafe(self._receive, update)

        await asyncio.sleep(delay)
        self._indexing.listen(receive)

    async def _recover(self) -> None:
        if await self.tasks.read(lambda: self.history.activity.recover()):
            self.request("refresh")

    async def close(self) -> None:
        self._is_closed = True
        await self.tasks.close()

    def request(self, kind: Literal["refresh", "rebuild"]) -> None:
        self._serial += 1
        self.is_up_to_date = self._is_search_level = False
        self._indexing.send(Request(kind, self._serial))
        self.progressed.emit()

    async def perform(self, act: Callable[[], int], *, is_slow: bool = False) -> None:
        """Applies an action. A slow one must not hold up the drafts on the writing thread."""
        # One job, so that the caller goes on before any reload can show the action.
        number, record = await (self.tasks.read if is_slow else self.tasks.write)(
            lambda: (done := act(), self.history.journal.record(done))
        )
        self.note_action(number)
        if record:
            self.announced.emit(record.label)

    def note_action(self, number: int) -> None:
        """After this window has applied an action, which Ctrl+Z then takes back."""
        self.own_actions.append(number)
        self.reload()

    def hurry(self, name: str) -> None:
        self._indexing.send(Request("hurry", name=name))

    def reload(self) -> None:
        """Lists the library again. Calls made meanwhile fold into one more."""
        self._is_stale = True
        if not self._is_loading:
            self._is_loading = True
            self.tasks.start(self._load())

    def _receive(self, update: Update | SearchUpdate | KeepUpdate | None) -> None:
        if self._is_closed:
            return
        if isinstance(update, KeepUpdate):
            folder = str(self.history.keep_rules.folder)
            self._keeping_problems = [Problem(folder, update.failure)] if update.failure else []
            if update.is_news:
                self.announced.emit(update.failure or "Copies are being kept again.")
            self.reload()
            return
        if isinstance(update, SearchUpdate):
            self.search_progress = update.progress
            self._is_search_level = update.progress is None and update.serial >= self._serial
            self.search_grew.emit()
            self.progressed.emit()
            return
        self._is_search_level &= update is not None and update.progress is None
        self._update = update or Update(1 << 60, None, "The indexer stopped; restart Reread to index again.")
        self.progress, self.indexing_failure = self._update.progress, self._update.failure
        self.reload()

    async def _load(self) -> None:
        self._is_stale = True
        try:
            while self._is_stale:
                self._is_stale, update = False, self._update
                listed = await self.tasks.read(self._list)
                self.revision, self.snapshot, self.problems, self.skipped, self.folders = listed
                self.is_up_to_date = (
                    update is not None and update.progress is None and update.serial >= self._serial
                )
                self.changed.emit()
                self.progressed.emit()
        finally:
            self._is_loading = False

    def _list(self) -> tuple[object, Snapshot, list[Problem], list[Problem], list[Folder]]:
        revision, snapshot = self.history.journal.revision(), self.history.conversations.all()
        problems = [*self._keeping_problems, *self.history.diagnostics.problems()]
        reported = {problem.location for problem in problems}
        skipped = [file for file in self.history.diagnostics.skipped() if file.location not in reported]
        return revision, snapshot, problems, skipped, self.history.folders.all()

    def _report(self, error: RereadError) -> None:
        if isinstance(error, LibraryDamaged):
            if self._update and self._update.serial >= self._serial:
                self.request("rebuild")
        elif isinstance(error, Outdated):
            self.reload()
        else:
            self.failed.emit(str(error))


def _trim() -> None:
    # PySide reads the source of every module that is imported after it, which Python then keeps.
    linecache.clearcache()
    return_freed_memory()
