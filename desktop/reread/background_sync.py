"""The process that runs `Sync` for as long as the window is open, whenever files change."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Literal

from reread.error_log import log_error
from reread.features.keeping import Verify
from reread.history import History
from reread.library.changes import Changes
from reread.library.watcher import FileEvents, Watcher
from reread.model.errors import LibraryDamaged, RereadError
from reread.model.progress import Progress
from reread.places import Places
from reread.processes import return_freed_memory, share_one_heap
from reread.sync import Stage

# How often to ask whether the folders themselves have changed, and to rescan for what no watch reported.
_TICK_SECONDS, _RESCAN_SECONDS = 2, 60
# However busy the folders are, scanning them takes at most about this share of the time.
_SCAN_SHARE = 0.2
_RETRY_SECONDS = 10
# A live session is copied and embedded again at most this often.
_REST_SECONDS = 5
_VERIFY_SECONDS = 600
# Embedding goes in turns, so that what is new is embedded while a year is still waiting.
_EMBED_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Request:
    """What the window asks of the process."""

    kind: Literal["refresh", "rebuild", "prioritise"]
    # Counts up, so that the window can tell which of its requests an update has seen.
    serial: int = 0
    # For `prioritise`: a part of the path of the files to read first.
    name: str = ""


@dataclass(frozen=True, slots=True)
class Update:
    """Tells the window how far reading has come."""

    serial: int
    # None when everything can be browsed.
    progress: Progress | None
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class SearchUpdate:
    """Tells the window how far the search index has come."""

    # The last request whose pages were all there when this pass began.
    serial: int
    # None when everything that can be browsed can be searched.
    progress: Progress | None


@dataclass(frozen=True, slots=True)
class KeepUpdate:
    """Tells the window that the kept copies have other problems than before."""

    # Why copying has stopped, if it has.
    failure: str | None
    # Whether copying has stopped or started again, and not only the Problems have changed.
    is_news: bool


def keep_in_sync(pipe: Connection, places: Places) -> None:
    """Answers the window's requests and sends it updates, until it closes the pipe."""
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
    """Its own thread scans and ingests. Each later stage follows on another, so that none holds up a live session."""

    def __init__(self, history: History, pipe: Connection) -> None:
        self._history, self._sync, self._pipe = history, history.sync, pipe
        self._inbox = queue.SimpleQueue[object]()
        self._watcher = Watcher(self._inbox.put, [history.places.cache, history.places.data])
        self._serial = self._browsable_serial = 0
        self._must_rebuild = False
        self._written: set[str] = set()
        self._outside: object = None
        # In `time.monotonic()`: when the next scan is due, and the earliest that a change may bring it forward to.
        self._scan_at = self._rested_at = self._verify_at = 0.0
        self._keeping_state: tuple[str | None, object] = None, None
        self._due = {stage: threading.Event() for stage in (Stage.SEARCH, Stage.KEEP, Stage.EMBED)}

    def run(self) -> None:
        threading.Thread(target=self._relay_requests, daemon=True).start()
        for stage, work in zip(self._due, (self._index_words, self._keep, self._embed), strict=True):
            threading.Thread(target=self._follow, args=(stage, work), daemon=True).start()
        while self._take_messages():
            try:
                self._read()
            except LibraryDamaged:
                self._must_rebuild, self._scan_at = True, 0
            except (RereadError, OSError) as error:
                self._sync.indexer.discard_plan()
                self._scan_at = self._rested_at = time.monotonic() + _RETRY_SECONDS
                self._pipe.send(Update(self._serial, None, str(error)))

    def _take_messages(self) -> bool:
        """Waits until there is something to do. False when the window has gone."""
        wait = (
            0 if self._sync.indexer.has_work else max(0, min(_TICK_SECONDS, self._scan_at - time.monotonic()))
        )
        with suppress(queue.Empty):
            while (message := self._inbox.get(timeout=wait)) is not None:
                self._take(message)
                wait = 0
            return False
        return True

    def _take(self, message: object) -> None:
        if isinstance(message, FileEvents):
            self._written |= message.written
            if message.needs_scan:
                self._scan_soon()
        elif not isinstance(message, Request):
            self._pipe.send(message)
        elif message.kind == "prioritise":
            self._sync.indexer.prioritise(message.name)
        else:
            self._serial, self._scan_at = max(self._serial, message.serial), 0
            self._must_rebuild |= message.kind == "rebuild"

    def _scan_soon(self) -> None:
        self._scan_at = min(self._scan_at, self._rested_at)

    def _read(self) -> None:
        sync, indexer = self._sync, self._sync.indexer
        if self._must_rebuild:
            indexer.erase_library()
            self._must_rebuild = False
        folders = self._history.folders.all()
        self._watcher.watch([folder.path for folder in folders])
        if (outside := (folders, self._history.journal.revision())) != self._outside:
            self._outside = outside
            self._scan_soon()
        written, self._written = self._written | self._watcher.grown(), set()
        if written and not sync.queue_written(written):
            self._scan_soon()
        if is_due := (started := time.monotonic()) >= self._scan_at:
            sync.run(Stage.SCAN)
            self._watcher.poll(sync.newest_files)
            self._rested_at = started + (time.monotonic() - started) / _SCAN_SHARE
            self._scan_at = self._rested_at + _RESCAN_SECONDS
        had_work, outcome = indexer.has_work, sync.run(Stage.INGEST, seconds=0)
        # Even with nothing to read there may be changes, since another process may have read them first.
        if is_due or had_work or outcome.changes != Changes():
            self._pipe.send(Update(self._serial, indexer.progress if outcome.unfinished else None))
            if not outcome.unfinished:
                self._browsable_serial = self._serial
                self._due[Stage.SEARCH].set()
                self._due[Stage.KEEP].set()

    def _relay_requests(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._inbox.put(self._pipe.recv())
        self._inbox.put(None)

    def _follow(self, stage: Stage, work: Callable[[], None]) -> None:
        """Does the stage's work whenever it is due."""
        while self._due[stage].wait():
            self._due[stage].clear()
            try:
                work()
            except LibraryDamaged:
                self._inbox.put(Request("rebuild"))
            except (RereadError, OSError) as error:
                self._inbox.put(Update(self._serial, None, str(error)))
            if stage is not Stage.SEARCH:
                return_freed_memory()
                time.sleep(_REST_SECONDS)

    def _index_words(self) -> None:
        report = partial(self._report_search, self._browsable_serial)
        self._sync.run(Stage.SEARCH, report)
        report(None)
        self._due[Stage.EMBED].set()

    def _report_search(self, serial: int, progress: Progress | None) -> None:
        self._inbox.put(SearchUpdate(serial, progress))

    def _keep(self) -> None:
        verify = Verify.NONE
        if time.monotonic() >= self._verify_at:
            verify, self._verify_at = Verify.SOME, time.monotonic() + _VERIFY_SECONDS
        outcome = self._sync.run(Stage.KEEP, verify=verify)
        if outcome.needs_scan:
            self._inbox.put(Request("refresh"))
        before, failure = self._keeping_state, str(outcome.keeping_failure or "") or None
        self._keeping_state = (
            failure,
            before[1] if failure else self._history.keeper.copies.ledger.merged_with([]),
        )
        if self._keeping_state != before:
            self._inbox.put(KeepUpdate(failure, is_news=failure != before[0]))

    def _embed(self) -> None:
        if self._sync.run(Stage.EMBED, seconds=_EMBED_SECONDS).unfinished:
            self._due[Stage.EMBED].set()
