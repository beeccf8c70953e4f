"""The one facade that the window and the command line call. Any thread may use it."""

import math
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self, TypeVar

from reread.library.catalogue import Catalogue
from reread.library.database import Database
from reread.library.indexer import Indexer
from reread.library.kept_units import Keepsakes
from reread.library.locks import search_lock
from reread.library.overlaps import stored_overlaps
from reread.library.packing import LibraryDamaged
from reread.library.survey import survey, survey_files
from reread.model.conversation import Conversation, Folder, Problem
from reread.model.errors import file_errors_explained
from reread.model.lineage import with_lineage
from reread.model.merging import merge_copies
from reread.model.progress import Progress, Report, ignore
from reread.reading.desk import Desk
from reread.reading.folders import Folders, checked_path
from reread.reading.keep_rules import KeepRules
from reread.reading.places import Places
from reread.reading.selection import Selection, select
from reread.reading.shelf import Shelf
from reread.reading.transcript import Transcript
from reread.workspace.journal import Journal
from reread.workspace.settings import Settings
from reread.workspace.store import Store

if TYPE_CHECKING:
    from reread.actions.activity import Activity
    from reread.actions.continuing import Continuing
    from reread.actions.keeping.keeper import Keeper
    from reread.actions.remembering import Remembering
    from reread.actions.reverting.reverts import Reverts
    from reread.actions.storage import Storage
    from reread.actions.tidying import Tidying
    from reread.export.exporter import Exporter
    from reread.export.options import Options, Outcome
    from reread.library.search.follower import Follower
    from reread.memory.recall import Recall
    from reread.reading.search import Results, Search
    from reread.reading.totals import Totals
    from reread.redaction.findings import Finding

T = TypeVar("T")
Chooser = Callable[[Shelf], Sequence[Conversation]]


class History:
    def __init__(self, places: Places, only: Sequence[str] | None = None) -> None:
        """With `only`, reads just those paths instead of the user's folders."""
        self.places = places
        self._only = only
        self._store = Store(places.data)
        self._journal = Journal(self._store)
        self.settings = Settings(self._store)
        self.folders = Folders(self.settings, reads_usual=places.reads_usual_folders)
        self.keep_rules = KeepRules(self.settings, places.data)
        self._database = Database(places.cache)
        self.desk = Desk(self._database, self._store)
        self._margins = self.desk.margins
        self._catalogue = Catalogue(self._database)
        self.indexer = Indexer(self._database, self._catalogue)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self.indexer.close()
        self._database.close()
        self._store.close()

    @contextmanager
    def of_paths(self, paths: Sequence[str]) -> Iterator["History"]:
        """These paths in a library of their own, which is gone afterwards."""
        real = [checked_path(path) for path in paths]
        with (
            tempfile.TemporaryDirectory(prefix="reread-") as cache,
            History(replace(self.places, cache=Path(cache)), real) as history,
        ):
            yield history

    # Loaded late, since a launch and most commands need none of them.

    @cached_property
    def _follower(self) -> "Follower":
        from reread.library.search.follower import Follower

        return Follower(self._database)

    @cached_property
    def _search(self) -> "Search":
        from reread.reading.search import Search

        return Search(self._database)

    @cached_property
    def activity(self) -> "Activity":
        from reread.actions.activity import Activity

        return Activity(self._journal, self._margins, self.settings)

    @cached_property
    def storage(self) -> "Storage":
        from reread.actions.storage import Storage

        return Storage(self.activity)

    @cached_property
    def tidying(self) -> "Tidying":
        from reread.actions.tidying import Tidying

        return Tidying(self.activity, self.desk, self.folders)

    @cached_property
    def reverts(self) -> "Reverts":
        from reread.actions.reverting.reverts import Reverts

        return Reverts(self.activity, self.desk, self.settings)

    @cached_property
    def continuing(self) -> "Continuing":
        from reread.actions.continuing import Continuing

        return Continuing(self.activity, self.desk, self.settings)

    @cached_property
    def keeper(self) -> "Keeper":
        from reread.actions.keeping.keeper import Keeper

        return Keeper(self._database, self._catalogue, self.keep_rules, self.settings)

    @cached_property
    def remembering(self) -> "Remembering":
        from reread.actions.remembering import Remembering

        return Remembering(self.activity, self.desk)

    @cached_property
    def recall(self) -> "Recall":
        from reread.memory.recall import Recall

        return Recall(self._database, self._margins.memories, self.settings, self.places.data)

    # Kept copies

    def keep_copies(self, report: Report = ignore) -> bool:
        """True if the library has to look for changes again. Raises KeepingStopped."""
        return self.keeper.catch_up(self._conversations, self.folders.all(), report)

    def restore(self, shelf: Shelf, conversation: Conversation) -> int:
        from reread.actions.keeping.restore import restoring

        with file_errors_explained():
            return self.activity.perform(restoring(shelf, conversation))

    def forget(self, shelf: Shelf, conversations: Sequence[Conversation]) -> None:
        from reread.actions.keeping.forget import Forgetting

        parts = (
            self._database,
            self._catalogue,
            self.indexer,
            self.keeper,
            self.keep_rules,
            self.desk,
            self.activity,
        )
        with file_errors_explained():
            Forgetting(*parts).forget(shelf, conversations)

    def remember_forgotten(self) -> None:
        """Reads again those whose originals are still there."""
        self.keep_rules.set_forgotten(frozenset())
        self.erase_library()

    def _keepsakes(self) -> Keepsakes:
        return self.keep_rules.keepsakes() if self._only is None else Keepsakes()

    # Indexing

    def look_for_changes(self) -> None:
        """Gives the indexer its work."""
        folders = self.folders.all() if self._only is None else [Folder(path) for path in self._only]
        known = self.settings.links()
        found = survey(self._database, folders, known, self._keepsakes())
        if self._only is None and (new_links := dict(found.links.items() - known.items())):
            self.settings.add_links(new_links)
        self.indexer.take_on(found)

    def refresh(self, report: Report = ignore, patience: float | None = None) -> None:
        """Brings the library up to date. Raises Busy if another process indexes for over `patience` seconds."""

        def catch_up() -> None:
            self.look_for_changes()
            while self.indexer.has_work:
                self.indexer.run_batch(patience)
                report(self.indexer.progress)

        try:
            catch_up()
        except LibraryDamaged:
            self.erase_library()
            catch_up()

    def look_at(self, files: Collection[str]) -> bool:
        """Gives the indexer just these, which were written to. False if that takes `look_for_changes`."""
        tasks = survey_files(self._database, files, self.settings.links(), self._keepsakes())
        self.indexer.put_first(tasks or [])
        return tasks is not None

    def make_searchable(self, report: Report = ignore, patience: float | None = None) -> None:
        """Indexes the words of whatever can be browsed. Raises Busy, as `refresh` does."""
        self._follower.catch_up(lambda done, total: report(Progress("Indexing words", done, total)), patience)

    def refresh_search(self, report: Report = ignore, patience: float | None = None) -> None:
        """`make_searchable`, on a rebuilt library if this one turns out to be damaged."""
        try:
            self.make_searchable(report, patience)
        except LibraryDamaged:
            self._rebuild()

    def embed(self, report: Report = ignore, seconds: float = math.inf) -> int:
        """For recall by meaning, if that is on. Gives the number of conversations that are still waiting."""
        return self.recall.embed(self.shelf(), report, seconds) if self.settings.get("embedding_model") else 0

    def is_all_searchable(self) -> bool:
        return self._follower.backlog()[0] == 0

    def workspace_stamp(self) -> object:
        """Changes when another process has done something that the window should show."""
        return self._journal.revision()

    def finish_reading(self, ids: Sequence[str], report: Report = ignore) -> None:
        """Waits for those of these conversations that are only partly read, so that none is exported cut."""
        shelf = self.consistently(self.shelf)
        if not all(found.copy.complete for found in shelf.with_subagents([shelf.find(name) for name in ids])):
            self.refresh(report)

    def erase_library(self) -> None:
        with self.indexer.locked(), search_lock(self.places.cache):
            self.indexer.close()
            self._database.erase()

    def consistently(self, read: Callable[[], T]) -> T:
        """Runs `read` on one unchanging view of the library, and again on a rebuilt one if that is damaged."""
        try:
            with self._database.reading():
                return read()
        except LibraryDamaged:
            self._rebuild()
            with self._database.reading():
                return read()

    def _rebuild(self) -> None:
        was_searchable = self._database.search_folder.exists()
        self.erase_library()
        self.refresh()
        if was_searchable:
            self.make_searchable()

    # Reading

    def shelf(self) -> Shelf:
        return Shelf(self._conversations(), self._margins.subjects(), self.settings.get("created"))

    def _conversations(self) -> list[Conversation]:
        with self._database.reading():
            return with_lineage(merge_copies(self._catalogue.copies()), stored_overlaps(self._database))

    def select(self, conversations: Sequence[Conversation], selection: Selection) -> list[Conversation]:
        return select(conversations, selection, self._catalogue)

    def search(self, shelf: Shelf, text: str, limit: int) -> "Results":
        return self._search.run(shelf, shelf.by_conversation(self._margins.all_notes()), text, limit)

    def conversations_with(self, shelf: Shelf, text: str) -> list[Conversation]:
        """Every one in which the search finds anything."""
        return self._search.conversations(shelf, shelf.by_conversation(self._margins.all_notes()), text)

    def totals(self, conversations: Sequence[Conversation]) -> "Totals":
        from reread.reading.totals import add_up

        with self._database.reading():
            return add_up(self._catalogue, conversations)

    def problems(self) -> list[Problem]:
        return [*self._journal.problems(), *self._catalogue.problems()]

    def open(self, shelf: Shelf, conversation: Conversation, copy_number: int | None = None) -> Transcript:
        return self.desk.open(shelf, conversation, copy_number)

    def recover_actions(self) -> bool:
        """Settles what a crash interrupted and clears expired backups. True if there was an interruption."""
        is_interrupted = bool(self._journal.interrupted())
        if is_interrupted or self._journal.backups():
            self.activity.recover()
        return is_interrupted

    # Export

    def export(
        self, choose: Chooser, out: str | IO[bytes], report: Report = ignore, options: "Options | None" = None
    ) -> "Outcome":
        """Writes the chosen conversations to a stream, a file or a folder."""
        return self.consistently(lambda: self._exporter(choose, options, report).write(out))

    def findings(self, choose: Chooser, options: "Options", report: Report = ignore) -> "list[Finding]":
        """What that export would redact."""
        return self.consistently(lambda: self._exporter(choose, options, report).findings())

    def _exporter(self, choose: Chooser, options: "Options | None", report: Report) -> "Exporter":
        from reread.export.exporter import Exporter
        from reread.export.options import PATTERNS, WORDS, Options

        shelf, options = self.shelf(), options or Options()
        words, patterns = (self.settings.get(name) or () for name in (WORDS, PATTERNS))
        options = replace(options, words=(*words, *options.words), patterns=(*patterns, *options.patterns))
        return Exporter(self.desk, self._catalogue, shelf, choose(shelf), options, report)
