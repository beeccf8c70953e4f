"""Defines the base class of every undoable action."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Self

from reread.model.entries import Json
from reread.model.progress import Report
from reread.workspace.annotation_store import AnnotationStore
from reread.workspace.settings import Settings


@dataclass(frozen=True, slots=True)
class ActionContext:
    """The stores and callbacks that an action is given."""

    id: int
    annotation_store: AnnotationStore
    settings: Settings
    # A folder of this action's own in the workspace. It need not exist, and is cleared when it expires.
    backup: Path
    # Reports progress, and raises Cancelled if the user has cancelled.
    report: Report
    # Puts the action's fields in the journal now, for `recover` to find.
    save: Callable[[], None]


@dataclass(frozen=True, slots=True)
class ForgottenItems:
    """What belongs to the conversations being forgotten. Actions are asked oldest first, and may add to it."""

    subjects: set[int]
    notes: set[int | None]
    files: set[str]
    native_ids: set[str]


@dataclass(kw_only=True)
class Action(ABC):
    """A change that can be undone. Its fields are stored as JSON, so released kinds and field names never change.

    A method that refuses raises RereadError with the reason, before it has changed anything.
    """

    kind: ClassVar[str]
    # An action that only changes the workspace runs in one transaction, and never needs recovering.
    writes_files: ClassVar[bool] = False

    label: str
    detail: str = ""

    @classmethod
    def restored(cls, data: dict[str, Json]) -> Self:
        return cls(**data)

    def saved(self) -> dict[str, Json]:
        return asdict(self)

    @abstractmethod
    def apply(self, context: ActionContext) -> None: ...

    @abstractmethod
    def undo(self, context: ActionContext) -> None: ...

    def concerns(self, forgotten: ForgottenItems) -> bool:
        """Tells whether the action or its backup holds anything of the conversations being forgotten."""
        return False

    def preview_undo(self, context: ActionContext) -> str:
        """Says which files `undo` would write, or refuses as it would."""
        return ""

    def recover(self, context: ActionContext) -> bool:
        """Finishes or rolls back an interrupted `apply` or `undo`, and returns True if the action ends applied.

        It refuses if the files have changed since, and may itself be interrupted and run again.
        """
        raise NotImplementedError
