"""Applies, undoes and recovers actions, through the journal and under one lock."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from filelock import FileLock, Timeout

from reread.features.activity.action import Action, ActionContext, ForgottenItems
from reread.model import times
from reread.model.actions import BACKUP_DAYS, ActionRecord, ActionState
from reread.model.conversation import Copy
from reread.model.errors import RereadError, file_errors_explained
from reread.model.progress import Report, ignore
from reread.workspace.annotation_store import AnnotationStore
from reread.workspace.journal import Journal
from reread.workspace.settings import Settings

_LOCK_TIMEOUT_SECONDS = 10
_DAY_MILLISECONDS = 86_400_000


class Activity:
    def __init__(
        self,
        journal: Journal,
        annotation_store: AnnotationStore,
        settings: Settings,
        kinds: Mapping[str, type[Action]],
    ) -> None:
        """Takes in `kinds` every class of action, by the name that the journal stores."""
        self._kinds = kinds
        self.journal, self._annotation_store, self._settings = journal, annotation_store, settings

    def perform(self, action: Action, report: Report = ignore) -> int:
        """Applies the action and returns its id. If it raises, nothing has changed and nothing is recorded."""
        if not action.writes_files:
            with self.journal.transaction():
                number = self.journal.add(action.kind, action.label, action.saved())
                action.apply(self._context(number, action, "applying", report))
                self._save(number, action, "done")
            return number
        with self._locked():
            self._recover_all()
            number = self.journal.add(action.kind, action.label, action.saved())
            self._run(number, action, "applying", report)
        return number

    def undo(self, number: int, report: Report = ignore) -> None:
        if not self.writes_files(number):
            with self.journal.transaction():
                action = self._to_undo(number)
                action.undo(self._context(number, action, "undoing", report))
                self._save(number, action, "undone")
            return
        with self._locked():
            self._recover_all()
            action = self._to_undo(number)
            action.preview_undo(self._context(number, action, "done"))
            self._save(number, action, "undoing")
            self._run(number, action, "undoing", report)

    def writes_files(self, number: int) -> bool:
        return self._action(self._record(number)).writes_files

    def preview_undo(self, number: int) -> str:
        action = self._to_undo(number)
        with file_errors_explained():
            return action.preview_undo(self._context(number, action, "done"))

    def records(self, limit: int = -1) -> list[ActionRecord]:
        """Returns the actions, newest first, without any that is still being applied."""
        return [record for record in self.journal.records(limit) if record.state != "applying"]

    def recover(self) -> bool:
        """Recovers actions that a crash interrupted, and clears expired backups. Returns True if there were any."""
        is_interrupted = bool(self.journal.interrupted())
        expired = [
            record
            for record, _ in self.journal.backups()
            if record.state == "undone" or times.now() - record.at > BACKUP_DAYS * _DAY_MILLISECONDS
        ]
        if expired or is_interrupted:
            # Whoever holds the lock is alive, and has recovered already.
            with suppress(Timeout), FileLock(self.journal.lock_file, timeout=0):
                self._recover_all()
                self._clear(expired)
        return is_interrupted

    def clear_backups(self) -> None:
        """Deletes the backups, so that their actions can no longer be undone. An interrupted action keeps its own."""
        with self._locked():
            self._clear([record for record, _ in self.journal.backups()])

    def erase(self, subjects: Sequence[int], copies: Sequence[Copy]) -> None:
        """Erases what the user left on some conversations, and every action on them with its backup."""
        with self._locked():
            self._recover_all()
            notes = {note.id for note in self._annotation_store.notes(subjects)}
            files = {file for copy in copies for file in copy.files}
            forgotten = ForgottenItems(set(subjects), notes, files, {copy.native_id for copy in copies})
            for record in self.journal.records()[::-1]:
                if record.kind in self._kinds and self._action(record).concerns(forgotten):
                    self.journal.drop(record.id)
            self._annotation_store.erase(subjects)

    def _clear(self, records: list[ActionRecord]) -> None:
        for record in records:
            if (now := self.journal.record(record.id)) and not now.is_interrupted:
                self.journal.clear_backup(record.id)

    def _run(self, number: int, action: Action, state: ActionState, report: Report) -> None:
        is_applying = state == "applying"
        try:
            with file_errors_explained():
                (action.apply if is_applying else action.undo)(self._context(number, action, state, report))
        except (RereadError, KeyboardInterrupt):
            # Recovery may find it easiest to finish, and then there is no failure to report.
            if self._recover(number, action, state) != is_applying:
                raise
        else:
            self._finish(number, action, state, is_applied=is_applying)

    def _recover_all(self) -> None:
        for record in self.journal.interrupted():
            self._recover(record.id, self._action(record), record.state)

    def _recover(self, number: int, action: Action, state: ActionState) -> bool | None:
        """Recovers one action. Returns whether it ends applied, or None if recovery failed."""
        try:
            with file_errors_explained():
                is_applied = action.recover(self._context(number, action, state))
        except RereadError as error:
            problem = f"“{action.label}” was interrupted and could not be put right. {error} Its backup is kept here."
            self.journal.update(number, state, action.detail, action.saved(), problem)
            return None
        self._finish(number, action, state, is_applied=is_applied)
        return is_applied

    def _finish(self, number: int, action: Action, state: ActionState, *, is_applied: bool) -> None:
        if is_applied:
            self._save(number, action, "done")
        elif state == "applying":
            self.journal.drop(number)
        else:
            self._save(number, action, "undone")
            self.journal.clear_backup(number)

    def _save(self, number: int, action: Action, state: ActionState) -> None:
        self.journal.update(number, state, action.detail, action.saved())

    def _context(
        self, number: int, action: Action, state: ActionState, report: Report = ignore
    ) -> ActionContext:
        backup = self.journal.backup_folder(number)
        save = partial(self._save, number, action, state)
        return ActionContext(number, self._annotation_store, self._settings, backup, report, save)

    def _record(self, number: int) -> ActionRecord:
        if (record := self.journal.record(number)) is None:
            raise RereadError(f"There is no action {number}; `reread activity` lists them.")
        return record

    def _action(self, record: ActionRecord) -> Action:
        if record.kind not in self._kinds:
            raise RereadError(f"“{record.label}” was done by a newer Reread; upgrade to undo it.")
        return self._kinds[record.kind].restored(self.journal.data(record.id))

    def _to_undo(self, number: int) -> Action:
        record = self._record(number)
        if record.state != "done":
            state = "already undone" if record.state == "undone" else "not finished"
            raise RereadError(record.problem or f"“{record.label}” is {state}.")
        return self._action(record)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self.journal.lock_file).acquire(_LOCK_TIMEOUT_SECONDS)
        except Timeout:
            raise RereadError(
                "Another action is still writing files; try again when it has finished."
            ) from None
        with lock:
            yield
