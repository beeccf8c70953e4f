"""Describes one row of the journal of actions."""

from dataclasses import dataclass
from typing import Literal

ActionState = Literal["applying", "done", "undoing", "undone"]


BACKUP_DAYS = 30


@dataclass(frozen=True, slots=True)
class ActionRecord:
    id: int
    kind: str
    label: str
    detail: str
    at: int
    state: ActionState
    # Why an interrupted action could be neither finished nor rolled back.
    problem: str | None

    @property
    def is_interrupted(self) -> bool:
        return self.state in ("applying", "undoing")
