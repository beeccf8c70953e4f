"""The user's own actions on conversations, notes and folders. Each gives the id of its row in the journal."""

from collections.abc import Sequence
from pathlib import Path

from reread.actions.activity import Activity
from reread.actions.own_kinds import DeleteNote, EditNote, Relabel, RemoveFolder, SaveNote
from reread.model import labels, times
from reread.model.conversation import Conversation, Note
from reread.model.entries import Json
from reread.model.errors import RereadError
from reread.model.projects import project_name
from reread.reading.desk import Desk
from reread.reading.folders import Folders
from reread.reading.shelf import Shelf
from reread.workspace.margins import storable

_QUOTED_CHARACTERS = 48


class Tidying:
    def __init__(self, activity: Activity, desk: Desk, folders: Folders) -> None:
        self._activity, self._desk, self._folders = activity, desk, folders

    def rename(self, shelf: Shelf, conversations: Sequence[Conversation], title: str) -> int:
        """A blank title brings back the source's own."""
        title = _one_line(title)
        several = f"{_named(conversations)} " if len(conversations) > 1 else ""
        label = (
            f"Renamed {several}to {quoted(title)}"
            if title
            else f"Restored the title of {_named(conversations)}"
        )
        return self._relabel(shelf, conversations, label, labels.TITLE, title)

    def tag(
        self, shelf: Shelf, conversations: Sequence[Conversation], tag: str, *, is_on: bool = True
    ) -> int:
        if not (tag := _one_line(tag)):
            raise RereadError("A tag needs a name.")
        # A tag that differs only in case is the same tag.
        tag = next(
            (
                each
                for found in shelf.conversations
                for each in found.tags
                if each.casefold() == tag.casefold()
            ),
            tag,
        )
        label = (
            f"Tagged {_named(conversations)} {tag}"
            if is_on
            else f"Removed the tag {tag} from {_named(conversations)}"
        )
        return self._relabel(shelf, conversations, label, labels.TAG + tag, is_on)

    def pin(self, shelf: Shelf, conversations: Sequence[Conversation], *, is_on: bool) -> int:
        label = f"{'Pinned' if is_on else 'Unpinned'} {_named(conversations)}"
        return self._relabel(shelf, conversations, label, labels.PINNED, is_on)

    def hide(self, shelf: Shelf, conversations: Sequence[Conversation], *, is_on: bool) -> int:
        label = f"{'Hid' if is_on else 'Unhid'} {_named(conversations)}"
        return self._relabel(shelf, conversations, label, labels.HIDDEN, is_on)

    def save_note(self, shelf: Shelf, conversation: Conversation, text: str, after_key: str | None) -> int:
        """Also empties the conversation's draft."""
        subjects = self._desk.subjects(shelf, conversation, create=True)
        label = f"Added a note to {quoted(conversation.title)}"
        return self._activity.perform(
            SaveNote(label=label, subjects=subjects, after_key=after_key, text=storable(text), at=times.now())
        )

    def edit_note(self, note: Note, text: str) -> int:
        label = f"Edited the note {quoted(note.text)}"
        return self._activity.perform(
            EditNote(label=label, note=note.id or 0, earlier=note.text, text=storable(text))
        )

    def delete_note(self, note: Note) -> int:
        label = f"Deleted the note {quoted(note.text)}"
        return self._activity.perform(DeleteNote(label=label, note=note.id or 0, text=note.text))

    def remove_folder(self, path: str | Path) -> int:
        folder = self._folders.removable(path)
        label = f"Removed the folder {quoted(project_name(folder.path))}"
        return self._activity.perform(RemoveFolder(label=label, path=folder.path, received=folder.received))

    def _relabel(
        self, shelf: Shelf, conversations: Sequence[Conversation], label: str, name: str, value: Json
    ) -> int:
        with self._activity.journal.transaction():
            subjects = [self._desk.subject(shelf, conversation) for conversation in conversations]
            return self._activity.perform(Relabel(label=label, subjects=subjects, name=name, value=value))


def _one_line(text: str) -> str:
    return " ".join(storable(text).split())


def quoted(text: str) -> str:
    line = _one_line(text[:1000])
    return f"“{line if len(line) <= _QUOTED_CHARACTERS else line[: _QUOTED_CHARACTERS - 1].rstrip() + '…'}”"


def _named(conversations: Sequence[Conversation]) -> str:
    return (
        quoted(conversations[0].title) if len(conversations) == 1 else f"{len(conversations):,} conversations"
    )
