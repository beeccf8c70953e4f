"""Stores the user's settings for keeping copies, and the list of forgotten conversations."""

from enum import Enum, auto
from pathlib import Path

from reread.library.kept_units import KeptState
from reread.model.conversation import Folder
from reread.workspace.settings import Settings

_OFF, _OFF_FOLDERS, _FORGOTTEN, _TOLD = "keeping_off", "unkept_folders", "forgotten", "told_of_keeping"


class Verify(Enum):
    """Which copies a pass of keeping reads through, besides those that are still to be converted."""

    NONE = auto()
    # A bounded share of those that have changed on disk or were last verified a week ago.
    SOME = auto()
    ALL = auto()


class KeepRules:
    def __init__(self, settings: Settings, data: Path) -> None:
        self._settings = settings
        self.folder = data / "kept"

    def is_on(self, folder: str | None = None) -> bool:
        """Tells whether keeping is on overall or, given a folder, whether that folder's own switch is."""
        return (
            folder not in (self._settings.get(_OFF_FOLDERS) or ()) if folder else not self._settings.get(_OFF)
        )

    def turn(self, folder: str | None = None, *, is_on: bool) -> None:
        if folder is None:
            self._settings.put(_OFF, not is_on)
        else:
            others = set(self._settings.get(_OFF_FOLDERS) or ()) - {folder}
            self._settings.put(_OFF_FOLDERS, sorted(others if is_on else {*others, folder}))

    def notice(self) -> str | None:
        """Returns the sentence that tells the user about keeping, unless it has been shown already."""
        if self._settings.get(_TOLD) or not self.is_on():
            return None
        return f"Reread keeps a compressed copy of your conversations, in case an agent deletes them, in {self.folder}"

    def after_removal(self, folder: Folder) -> str:
        """Tells what removing the folder does to its kept copies."""
        if folder.received:
            return "Reread keeps no copies of received history."
        return (
            "Its kept copies are not erased: they are hidden, and come back if you add the folder again."
            " To erase one, forget its conversation while the folder is there."
        )

    def mark_notice_shown(self) -> None:
        self._settings.put(_TOLD, True)

    def kept_state(self) -> KeptState:
        return KeptState(self.folder, frozenset(self._settings.get(_FORGOTTEN) or ()))

    def set_forgotten(self, names: frozenset[str]) -> None:
        self._settings.put(_FORGOTTEN, sorted(names))
