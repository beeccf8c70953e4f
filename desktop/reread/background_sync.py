"""The process that keeps the library up to date while the window is open."""

import queue
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Literal

from reread.error_log import log_error
from reread.features.keeping import Verify
from reread.history import History
from reread.model.errors import LibraryDamaged, RereadError
from reread.model.progress import Progress
from reread.places import Places
from reread.processes import return_freed_memory, share_one_heap
from reread.sync.watcher import Changes, Watcher

# How often to ask whether the folders themselves have changed, and to rescan for what no watch reported.
_TICK_SECONDS, _RESCAN_SECONDS = 2, 60
# However busy the folders are, surveying them takes at most about this share of the time.
_SURVEY_SHARE = 0.2
_RETRY_SECONDS = 10
# A live session is copied again at most this often.
_KEEP_SECONDS = 5
_VERIFY_SECONDS = 600
_EMBED_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Request:
    kind: Literal["refresh", "rebuild", "hurry"]
    # Counts up, so that the window can tell which of its requests an update has seen.
    serial: int = 0
    name: str = ""


@dataclass(frozen=True, slots=True)
class Update:
    serial: int
    # None when everything can be browsed.
    progress: Progress | None
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class SearchUpdate:
    # The last request whose pages were all there when this pass began.
    serial: int
    # None when everything that can be browsed can be searched.
    progress: Progress | None


@dataclass(frozen=True, slots=True)
class KeepUpdate:
    # Why copying has stopped, if it has.
    failure: str | None
    # Whether copying has stopped or started again, and not only the Problems have changed.
    is_news: bool


def keep_indexed(pipe: Connection, places: Places) -> None:
    share_one_heap()
    threading.excepthook = lambda failure: log_error(places, failure.exc_value or failure.exc_type())
    with History(places) as history:
        try:
            _BackgroundSync(history, pipe).run()
        except (EOFError, BrokenPipeError):
            return
        except Exception as error:
            pipe.send(Update(1 << 60, None, log_error(places, error)))


class _BackgroundSync:
    """Its own thread reads files into pages. The search index, kept copies and vectors follow on others."""

    def __init__(self, history: History, pipe: Connection) -> None:
        self._history, self._pipe = history, pipe
        self._inbox = queue.SimpleQueue[object]()
        self._watcher = Watcher(self._inbox.put, [history.places.cache, history.places.data])
        self._serial = self._browsable_serial = 0
        self._must_rebuild = False
        self._written: set[str] = set()
        self._outside: object = None
        # In `time.monotonic()`: when the next survey is due, and the earliest that a change may bring it forward to.
        self._survey_at = self._rested_at = 0.0
        # Each wakes the thread that follows the pages with that work.
        self._search_is_due, self._keeping_is_due, self._embedding_is_due = (
            threading.Event() for _ in range(3)
        )

    def run(self) -> None:
        for work in (
            self._relay_requests,
            self._follow_with_search,
            self._follow_with_copies,
            self._follow_with_vectors,
        ):
            threading.Thread(target=work, daemon=True).start()
        while self._take_messages():
            try:
                self._work()
            except LibraryDamaged:
                self._must_rebuild, self._survey_at = True, 0
            except (RereadError, OSError) as error:
                self._history.indexer.give_up()
                self._survey_at = self._rested_at = time.monotonic() + _RETRY_SECONDS
                self._pipe.send(Update(self._serial, None, str(error)))

    def _take_messages(self) -> bool:
        """Waits until there is something to do. False when the window has gone."""
        is_busy = self._history.indexer.has_work
        wait = 0 if is_busy else max(0, min(_TICK_SECONDS, self._survey_at - time.monotonic()))
        with suppress(queue.Empty):
            while (message := self._inbox.get(timeout=wait)) is not None:
                self._take(message)
                wait = 0
            return False
        return True

    def _take(self, message: object) -> None:
        if isinstance(message, Changes):
            self._written |= message.written
            if message.needs_survey:
                self._survey_soon()
        elif not isinstance(message, Request):
            self._pipe.send(message)
        elif message.kind == "hurry":
            self._history.indexer.hurry(message.name)
        else:
            self._serial, self._survey_at = max(self._serial, message.serial), 0
            self._must_rebuild |= message.kind == "rebuild"

    def _survey_soon(self) -> None:
        self._survey_at = min(self._survey_at, self._rested_at)

    def _work(self) -> None:
        history, indexer = self._history, self._history.indexer
        if self._must_rebuild:
            history.erase_library()
            self._must_rebuild = False
        folders = history.folders.all()
        self._watcher.watch([folder.path for folder in folders])
        if (outside := (folders, history.workspace_stamp())) != self._outside:
            self._outside = outside
            self._survey_soon()
        written, self._written = self._written | self._watcher.grown(), set()
        if written and not history.look_at(written):
            self._survey_soon()
        is_due = (started := time.monotonic()) >= self._survey_at
        if is_due:
            self._watcher.poll(history.look_for_changes())
            self._rested_at = started + (time.monotonic() - started) / _SURVEY_SHARE
            self._survey_at = self._rested_at + _RESCAN_SECONDS
        # Even with nothing to read there may be news, since another process may have read it first.
        if is_due or written or indexer.has_work:
            if indexer.has_work:
                indexer.run_batch()
            self._pipe.send(Update(self._serial, indexer.progress if indexer.has_work else None))
            if not indexer.has_work:
                self._browsable_serial = self._serial
                self._search_is_due.set()
                self._keeping_is_due.set()

    def _relay_requests(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._inbox.put(self._pipe.recv())
        self._inbox.put(None)

    def _follow_with_search(self) -> None:
        while self._search_is_due.wait():
            self._search_is_due.clear()
            try:
                report = partial(self._report_search, self._browsable_serial)
                self._history.make_searchable(report)
                report(None)
                self._embedding_is_due.set()
            except LibraryDamaged:
                self._inbox.put(Request("rebuild"))
            except (RereadError, OSError) as error:
                self._inbox.put(Update(self._serial, None, str(error)))

    def _report_search(self, serial: int, progress: Progress | None) -> None:
        self._inbox.put(SearchUpdate(serial, progress))

    def _follow_with_copies(self) -> None:
        history, failure, problems, verify_at = self._history, None, None, 0.0
        while self._keeping_is_due.wait():
            self._keeping_is_due.clear()
            before, failure, verify = (failure, problems), None, Verify.NONE
            if time.monotonic() >= verify_at:
                verify, verify_at = Verify.SOME, time.monotonic() + _VERIFY_SECONDS
            try:
                if history.keep_copies(verify=verify):
                    self._inbox.put(Request("refresh"))
                problems = history.keeper.copies.ledger.merged_with([])
            except LibraryDamaged:
                self._inbox.put(Request("rebuild"))
            except RereadError as error:
                failure = str(error)
            if (failure, problems) != before:
                self._inbox.put(KeepUpdate(failure, is_news=failure != before[0]))
            return_freed_memory()
            time.sleep(_KEEP_SECONDS)

    def _follow_with_vectors(self) -> None:
        failure = None
        while self._embedding_is_due.wait():
            self._embedding_is_due.clear()
            before, failure = failure, None
            try:
                # In turns, so that what is new is embedded while a year is still waiting.
                if self._history.embed(seconds=_EMBED_SECONDS):
                    self._embedding_is_due.set()
            except LibraryDamaged:
                self._inbox.put(Request("rebuild"))
            except RereadError as error:
                if (failure := str(error)) != before:
                    self._inbox.put(Update(self._serial, None, failure))
            return_freed_memory()
            time.sleep(_KEEP_SECONDS)
