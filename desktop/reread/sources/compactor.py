"""Defines what a source implements if its transcripts keep obsolete rows that can be dropped."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from reread.model.entries import Json
from reread.model.progress import Report, ignore


@dataclass(frozen=True, slots=True)
class Sizes:
    """Says how many bytes a transcript has, and how many of them still count."""

    total: int
    live: int
    messages: int
    # The agent's own compaction was cut short. The figures are those after rolling it back.
    is_interrupted: bool = False


@dataclass(frozen=True, slots=True)
class Job:
    """Holds what an operation on one transcript works with."""

    # The file or folder that is compacted, as `Compactor.place_of` gave it.
    place: Path
    # A folder in the workspace, which need not exist.
    backup: Path
    # True for a copy that the agent cannot know of, so that the agent need not be closed first.
    is_private: bool = False
    report: Report = ignore
    # The compactor's own record, which `save` puts in the journal.
    notes: dict[str, Json] = field(default_factory=dict)
    save: Callable[[], None] = lambda: None


class Operation(ABC):
    """Changes an agent's files. It refuses by raising a RereadError before anything has changed."""

    @abstractmethod
    def apply(self, job: Job) -> None: ...

    @abstractmethod
    def preview_undo(self, job: Job) -> str:
        """Names the files that `undo` would write, or refuses as it would."""

    @abstractmethod
    def undo(self, job: Job) -> None: ...

    @abstractmethod
    def recover(self, job: Job) -> bool:
        """Cleans up after `apply` or `undo` stopped anywhere, and tells whether the change ends up applied."""


class Compactor(ABC):
    # Once applied, its job's notes hold `total`, `live` and `messages`, as in `Sizes`.
    compaction: Operation
    # Rolls back a compaction that the agent itself left unfinished.
    rollback: Operation

    @abstractmethod
    def place_of(self, file: Path) -> Path | None:
        """Returns what is compacted for a conversation with this main file, or None if it has no obsolete rows."""

    @abstractmethod
    def measure(self, place: Path) -> Sizes:
        """Measures a transcript without reading its rows, and refuses it if it is damaged."""

    @abstractmethod
    def verify(self, job: Job) -> None:
        """Refuses if any message is damaged."""

    @abstractmethod
    def check_ready(self, job: Job) -> None:
        """Refuses if a compaction could not be written now."""

    @abstractmethod
    def interrupted_in(self, folder: Path) -> list[Path]:
        """Lists the places with an unfinished compaction, which keeps the agent from opening their neighbours."""
