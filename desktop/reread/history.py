"""The one facade that the window and the command line call. Any thread may use it."""

import math
import tempfile
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from reread.conversations.folders import checked_path
from reread.conversations.selection import Selection, select
from reread.conversations.snapshot import Snapshot
from reread.conversations.transcript import Transcript
from reread.features.annotations import Annotations
from reread.features.keeping import Verify, ledger_of
from reread.files.nodes import IN_ARCHIVE
from reread.library.overlaps import stored_overlaps
from reread.model.conversation import Conversation, Problem
from reread.model.entries import Json
from reread.model.errors import file_errors_explained
from reread.model.families import with_families
from reread.model.lineage import with_lineage
from reread.model.merging import merge_copies
from reread.model.progress import Report, ignore
from reread.places import Places
from reread.sync.library import LibrarySync
from reread.workspace.journal import Journal
from reread.workspace.settings import Settings
from reread.workspace.store import Store

if TYPE_CHECKING:
    from reread.features.activity import Activity
    from reread.features.annotations import AnnotationEditor
    from reread.features.compaction import Storage
    from reread.features.export import Exporter, Options, Outcome
    from reread.features.keeping import Keeper, Schedule
    from reread.features.memory import MemoryEditor, Recall
    from reread.features.redaction import Finding
    from reread.features.resuming import Resumer
    from reread.features.reverts import Reverts
    from reread.features.search import Results, Search
    from reread.features.usage import Totals

Chooser = Callable[[Snapshot], Sequence[Conversation]]


class History(LibrarySync):
    def __init__(self, places: Places, only: Sequence[str] | None = None) -> None:
        """With `only`, reads just those paths instead of the user's folders."""
        self._store = Store(places.data)
        super().__init__(places, Settings(self._store), only)
        self._journal = Journal(self._store)
        self.annotations = Annotations(self._database, self._store)
        self._annotation_store = self.annotations.annotation_store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        super().close()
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
    def _search(self) -> "Search":
        from reread.features.search import Search

        return Search(self._database)

    @cached_property
    def activity(self) -> "Activity":
        from reread.action_kinds import KINDS
        from reread.features.activity import Activity

        return Activity(self._journal, self._annotation_store, self.settings, KINDS)

    @cached_property
    def storage(self) -> "Storage":
        from reread.features.compaction import Storage

        return Storage(self.activity)

    @cached_property
    def annotation_editor(self) -> "AnnotationEditor":
        from reread.features.annotations import AnnotationEditor

        return AnnotationEditor(self.activity, self.annotations)

    @cached_property
    def reverts(self) -> "Reverts":
        from reread.features.reverts import Reverts

        return Reverts(self.activity, self.annotations, self.settings)

    @cached_property
    def resumer(self) -> "Resumer":
        from reread.features.resuming import Resumer

        return Resumer(self.activity, self.annotations, self.settings)

    @cached_property
    def keeper(self) -> "Keeper":
        from reread.features.keeping import Keeper

        return Keeper(self._database, self._catalogue, self.keep_rules, self.settings)

    @cached_property
    def schedule(self) -> "Schedule":
        from reread.features.keeping import Schedule

        return Schedule(self.settings, self.places)

    @cached_property
    def memory_editor(self) -> "MemoryEditor":
        from reread.features.memory import MemoryEditor

        return MemoryEditor(self.activity, self.annotations)

    @cached_property
    def recall(self) -> "Recall":
        from reread.features.memory import Recall

        return Recall(self._database, self._annotation_store.memories, self.settings, self.places.data)

    def remove_folder(self, path: str | Path) -> int:
        from reread.features.folders import remove_folder

        return remove_folder(self.activity, self.folders, path)

    # Kept copies

    def keep_copies(
        self, report: Report = ignore, verify: Verify = Verify.NONE, patience: float | None = None
    ) -> bool:
        """True if the library has to look for changes again. Raises KeepingStopped."""
        return self.keeper.catch_up(self._conversations, self.folders.all(), report, verify, patience)

    def verify_copies(self, report: Report = ignore) -> None:
        """Checks every copy, without looking at the originals. Raises KeepingStopped."""
        self.keeper.catch_up(self._conversations, None, report, Verify.ALL)

    def restore(self, snapshot: Snapshot, conversation: Conversation) -> int:
        from reread.features.keeping import restoring

        with file_errors_explained():
            return self.activity.perform(restoring(snapshot, conversation))

    def forget(self, snapshot: Snapshot, conversations: Sequence[Conversation]) -> None:
        from reread.features.keeping import ConversationEraser

        parts = (
            self._database,
            self._catalogue,
            self.indexer,
            self.keeper,
            self.keep_rules,
            self.annotations,
            self.activity,
            self.settings,
            self.places,
        )
        with file_errors_explained():
            ConversationEraser(*parts).forget(snapshot, conversations)

    def remember_forgotten(self) -> None:
        """Reads again those whose originals are still there."""
        self.keep_rules.set_forgotten(frozenset())
        self.erase_library()

    # Catching up

    def embed(self, report: Report = ignore, seconds: float = math.inf) -> int:
        """For recall by meaning, if that is on. Gives the number of conversations that are still waiting."""
        return (
            self.recall.embed(self.snapshot(), report, seconds) if self.settings.get("embedding_model") else 0
        )

    def workspace_stamp(self) -> object:
        """Changes when another process has done something that the window should show."""
        return self._journal.revision()

    def finish_reading(self, ids: Sequence[str], report: Report = ignore) -> None:
        """Waits for those of these conversations that are only partly read, so that none is exported cut."""
        snapshot = self.consistently(self.snapshot)
        if not all(
            conversation.copy.complete
            for conversation in snapshot.with_subagents([snapshot.find(name) for name in ids])
        ):
            self.refresh(report)

    # Reading

    def snapshot(self, pause: Callable[[], None] = lambda: None) -> Snapshot:
        return Snapshot(
            self._conversations(pause), self._annotation_store.subjects(), self.settings.get("created")
        )

    def _conversations(self, pause: Callable[[], None] = lambda: None) -> list[Conversation]:
        with self._database.reading():
            copies, overlaps = self._catalogue.copies(), stored_overlaps(self._database)
        pause()
        merged = merge_copies(copies)
        pause()
        conversations = with_families(with_lineage(merged, overlaps))
        pause()
        return conversations

    def select(self, conversations: Sequence[Conversation], selection: Selection) -> list[Conversation]:
        return select(conversations, selection, self._catalogue)

    def search(
        self,
        snapshot: Snapshot,
        text: str,
        limit: int,
        passed_over: Container[str] = (),
        pause: Callable[[], None] = lambda: None,
    ) -> "Results":
        notes = snapshot.by_conversation(self._annotation_store.all_notes())
        return self._search.run(snapshot, notes, text, limit, passed_over, pause)

    def conversations_with(self, snapshot: Snapshot, text: str) -> list[Conversation]:
        """Every one in which the search finds anything."""
        return self._search.conversations(
            snapshot, snapshot.by_conversation(self._annotation_store.all_notes()), text
        )

    def totals(self, conversations: Sequence[Conversation]) -> "Totals":
        from reread.features.usage import add_up

        with self._database.reading():
            return add_up(self._catalogue, conversations)

    def problems(self) -> list[Problem]:
        problems = self._catalogue.problems()
        if self._only is None:
            problems = ledger_of(self.keep_rules.folder).merged_with(problems)
        return [*self._journal.problems(), *problems]

    def skipped(self) -> list[Problem]:
        """The received files that gave no conversation, whether or not they are among the Problems."""
        folders = [Path(folder.path) for folder in self.folders.all() if folder.received]
        read = {file for copy in self._catalogue.copies() for file in copy.files}
        failed = [
            problem
            for problem in self._catalogue.problems()
            if problem.location not in read
            and any(map(Path(problem.location.partition(IN_ARCHIVE)[0]).is_relative_to, folders))
        ]
        by_path = {each.location: each for each in (*self._catalogue.skipped(), *failed)}
        return [by_path[path] for path in sorted(by_path)]

    def diagnostics(self) -> dict[str, Json]:
        from reread.conversations.diagnostics import diagnostics

        return self.consistently(
            lambda: diagnostics(
                self.places,
                self.folders.all(),
                self.snapshot(),
                self.problems(),
                self._catalogue.unknown_types(),
            )
        )

    def open(
        self, snapshot: Snapshot, conversation: Conversation, copy_number: int | None = None
    ) -> Transcript:
        return self.annotations.open(snapshot, conversation, copy_number)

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
        from reread.features.export import PATTERNS, WORDS, Exporter, Options

        snapshot, options = self.snapshot(), options or Options()
        words, patterns = (self.settings.get(name) or () for name in (WORDS, PATTERNS))
        options = replace(options, words=(*words, *options.words), patterns=(*patterns, *options.patterns))
        return Exporter(self.annotations, self._catalogue, snapshot, choose(snapshot), options, report)
