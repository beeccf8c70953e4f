"""What a row may ask of the view that it is in."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from reread.conversations.transcript import Transcript
from reread.ui.tasks import Tasks


class Requests(QObject):
    """What the user asks for from a row. Positions and entries are those of the transcript on show."""

    copy = Signal(object)
    raw_record = Signal(object)
    # With the call that started it.
    open_subagent = Signal(object)
    open_parent = Signal()
    open_conversation = Signal(object)
    # With the first positions of the branch to leave and the one to show.
    switch_branch = Signal(int, int)
    # With an entry, and the part of its text that is selected, if any.
    remember = Signal(object, str)
    edit_note = Signal(object)
    delete_note = Signal(object)
    # With an entry's key.
    revert = Signal(str)
    revert_turn = Signal(str)
    # With an action's id.
    undo = Signal(int)
    # With a call, and a function to be told why it cannot be undone after all.
    check_undo = Signal(object, object)


@dataclass(slots=True)
class Unfolded:
    """What the user has opened, by entry key."""

    entries: set[str]
    folds: set[str]
    details: set[str]
    # The slice on show, by key and part.
    slices: dict[tuple[str, str], int]


@dataclass(slots=True)
class RowContext:
    transcript: Transcript
    tasks: Tasks
    requests: Requests
    unfolded: Unfolded
    # Called after a row has changed its height.
    changed: Callable[[], None]
