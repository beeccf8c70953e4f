"""Keeps the library in step with the folders, and builds it anew when it is found damaged."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from reread.library.catalogue import Catalogue
from reread.library.database import Database
from reread.library.indexer import Indexer
from reread.library.kept_units import Keepsakes
from reread.library.locks import search_lock
from reread.library.packing import LibraryDamaged
from reread.library.survey import survey, survey_files
from reread.model.conversation import Folder
from reread.model.progress import Progress, Report, ignore
from reread.reading.folders import Folders
from reread.reading.keep_rules import KeepRules
from reread.reading.places import Places
from reread.workspace.settings import Settings

if TYPE_CHECKING:
    from reread.library.search.follower import Follower

T = TypeVar("T")


class Upkeep:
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
        found = survey(self._database, folders, known, keepsakes := self._keepsakes())
        if found.forgotten != keepsakes.forgotten:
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

    def is_all_searchable(self) -> bool:
        return self._follower.backlog()[0] == 0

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

    def _keepsakes(self) -> Keepsakes:
        return self.keep_rules.keepsakes() if self._only is None else Keepsakes()

    @cached_property
    def _follower(self) -> "Follower":
        from reread.library.search.follower import Follower

        return Follower(self._database)
