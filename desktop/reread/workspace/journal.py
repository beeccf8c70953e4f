"""Stores a record of every action, and the backups that undoing them needs."""

import shutil
from contextlib import AbstractContextManager
from pathlib import Path

import orjson

from reread.model import times
from reread.model.actions import ActionRecord, ActionState
from reread.model.conversation import Problem
from reread.model.entries import Json
from reread.workspace.store import Store

_RECORDS = "SELECT id, kind, label, detail, at, state, problem FROM actions"
_NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM actions)"


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.lock_file = store.folder / "action.lock"
        self._backups = store.folder / "backups"

    def transaction(self) -> AbstractContextManager[None]:
        return self._store.transaction()

    def add(self, kind: str, label: str, data: Json) -> int:
        statement = f"""INSERT INTO actions VALUES (NULL, ?, ?, '', ?, 'applying', ?, NULL, {_NEXT_REVISION})
            RETURNING id"""
        return int(self._store.query(statement, kind, label, times.now(), orjson.dumps(data).decode())[0][0])

    def update(
        self, action: int, state: ActionState, detail: str, data: Json, problem: str | None = None
    ) -> None:
        statement = f"""UPDATE actions SET state = ?, detail = ?, data = ?, problem = ?, revision = {_NEXT_REVISION}
            WHERE id = ?"""
        self._store.query(statement, state, detail, orjson.dumps(data).decode(), problem, action)

    def drop(self, action: int) -> None:
        self.clear_backup(action)
        self._store.query("DELETE FROM actions WHERE id = ?", action)

    def records(self, limit: int = -1) -> list[ActionRecord]:
        """Returns the actions, newest first."""
        return [
            ActionRecord(*row) for row in self._store.query(f"{_RECORDS} ORDER BY id DESC LIMIT ?", limit)
        ]

    def interrupted(self) -> list[ActionRecord]:
        return [
            ActionRecord(*row)
            for row in self._store.query(f"{_RECORDS} WHERE state IN ('applying', 'undoing')")
        ]

    def problems(self) -> list[Problem]:
        return [
            Problem(str(self.backup_folder(each.id)), each.problem)
            for each in self.interrupted()
            if each.problem
        ]

    def record(self, action: int) -> ActionRecord | None:
        return next(
            (ActionRecord(*row) for row in self._store.query(f"{_RECORDS} WHERE id = ?", action)), None
        )

    def data(self, action: int) -> Json:
        return orjson.loads(self._store.query("SELECT data FROM actions WHERE id = ?", action)[0][0])

    def revision(self) -> int:
        """Returns a number that rises whenever an action is added or changed."""
        return int(self._store.query(f"SELECT {_NEXT_REVISION}")[0][0])

    def backup_folder(self, action: int) -> Path:
        """Returns the path of the action's backup folder, which the action creates if it needs one."""
        return self._backups / str(action)

    def backups(self) -> list[tuple[ActionRecord, int]]:
        """Returns the actions that hold a backup, each with its size in bytes."""
        folders = [folder for folder in self._backups.glob("*") if folder.name.isdecimal()]
        return [
            (record, sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()))
            for folder in folders
            if (record := self.record(int(folder.name)))
        ]

    def clear_backup(self, action: int) -> None:
        shutil.rmtree(self.backup_folder(action), ignore_errors=True)
