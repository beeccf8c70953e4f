"""Keeps the library in step with the folders, and builds it anew when it is found damaged."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from reread.conversations.folders import Folders
from reread.features.keeping import KeepRules
from reread.library.catalogue import Catalogue
from reread.library.database import Database
from reread.library.indexer import Indexer
from reread.library.kept_units import KeptState
from reread.library.locks import search_lock
from reread.library.survey import survey, survey_files
from reread.model.conversation import Folder
from reread.model.errors import LibraryDamaged
from reread.model.progress import Progress, Report, ignore
from reread.places import Places
from reread.workspace.settings import Settings

if TYPE_CHECKING:
    from reread.features.search import SearchIndexer

T = TypeVar("T")


class LibrarySync:
    def __init__(self, places: Places, settings: Settings, only: Sequence[str] | None) -> None:
        self.places, self.settings, self._only = places, settings, only
        self.folders = Folders(settings, reads_usual=places.reads_usual_folders)
        self.keep_rules = KeepRules(settings, places.data)
        self._database = Database(places.cache)
        self._catalogue = Catalogue(self._database)
        self.indexer = Indexer(self._database, self._catalogue)

    def close(self) -> None:
        self.indexer.close()
        self._database.close()

    def look_for_changes(self) -> list[str]:
        """Gives the indexer its work, and returns the files that were written to last."""
        folders = (
            self.folders.all()
            if self._only is None
            else [Folder(path, is_passing=True) for path in self._only]
        )
        known = self.settings.links()
        found = survey(self._database, folders, known, kept_state := self._kept_state())
        if found.forgotten != kept_state.forgotten:
            self.keep_rules.set_forgotten(found.forgotten)
        if self._only is None and (new_links := dict(found.links.items() - known.items())):
            self.settings.add_links(new_links)
        self.indexer.take_on(found)
        return found.newest_files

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
        tasks = survey_files(self._database, files, self.settings.links(), self._kept_state())
        self.indexer.put_first(tasks or [])
        return tasks is not None

    def make_searchable(self, report: Report = ignore, patience: float | None = None) -> None:
        """Indexes the words of whatever can be browsed. Raises Busy, as `refresh` does."""
        self._search_indexer.catch_up(
            lambda done, total: report(Progress("Indexing words", done, total)), patience
        )

    def refresh_search(self, report: Report = ignore, patience: float | None = None) -> None:
        """`make_searchable`, on a rebuilt library if this one turns out to be damaged."""
        try:
            self.make_searchable(report, patience)
        except LibraryDamaged:
            self._rebuild()

    def is_all_searchable(self) -> bool:
        return self._search_indexer.backlog()[0] == 0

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

    def _kept_state(self) -> KeptState:
        return self.keep_rules.kept_state() if self._only is None else KeptState()

    @cached_property
    def _search_indexer(self) -> "SearchIndexer":
        from reread.features.search import SearchIndexer

        return SearchIndexer(self._database)
