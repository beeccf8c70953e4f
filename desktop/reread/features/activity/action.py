"""What every action implements."""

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
    """What an action works with."""

    id: int
    annotation_store: AnnotationStore
    settings: Settings
    # A folder of this action's own in the workspace. It need not exist, and is cleared when it expires.
    backup: Path
    # It may raise Cancelled.
    report: Report
    # Puts the action's fields in the journal now, for `recover` to find.
    save: Callable[[], None]


@dataclass(frozen=True, slots=True)
class ForgottenItems:
    """What belongs to conversations that are being forgotten. Actions are asked oldest first."""

    subjects: set[int]
    notes: set[int | None]
    files: set[str]


@dataclass(kw_only=True)
class Action(ABC):
    """Its fields are stored as JSON, so a released `kind` and its field names never change.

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
        """Whether it, or its backup, holds anything of those conversations."""
        return False

    def preview_undo(self, context: ActionContext) -> str:
        """Says which files `undo` would write, or refuses as it would."""
        return ""

    def recover(self, context: ActionContext) -> bool:
        """After `apply` or `undo` stopped at any point, finishes it or rolls it back. True if it ends applied.

        It refuses if the files have changed since, and may itself be interrupted and run again.
        """
        raise NotImplementedError
