"""Actions that change the workspace alone."""

from dataclasses import dataclass, field, replace

from reread.actions.action import Action, Means, Trace
from reread.model.conversation import Folder, Note
from reread.model.entries import Json
from reread.model.errors import RereadError
from reread.workspace.memories import Stored


@dataclass(kw_only=True)
class Relabel(Action):
    """Sets one label, such as the title or a tag, on some conversations."""

    kind = "relabel"
    subjects: list[int]
    name: str
    value: Json
    earlier: list[Json] = field(default_factory=list)

    def apply(self, means: Means) -> None:
        for subject in self.subjects:
            labels = means.margins.labels(subject)
            self.earlier.append(labels.get(self.name))
            means.margins.set_labels(subject, labels | {self.name: self.value})

    def concerns(self, trace: Trace) -> bool:
        return trace.subjects.issuperset(self.subjects)

    def undo(self, means: Means) -> None:
        for subject, earlier in zip(self.subjects, self.earlier, strict=True):
            if not means.margins.has(subject):
                continue
            labels = means.margins.labels(subject)
            if labels.pop(self.name, None) != self.value:
                raise RereadError(
                    f"“{self.label}” cannot be undone, because a later action changed the same thing."
                )
            means.margins.set_labels(subject, labels if earlier is None else labels | {self.name: earlier})


@dataclass(kw_only=True)
class SaveNote(Action):
    """Turns a draft into a note. Undoing it gives the draft back."""

    kind = "save-note"
    subjects: list[int]
    after_key: str | None
    text: str
    at: int
    note: int = 0

    def apply(self, means: Means) -> None:
        self.note = means.margins.put_note(
            self.subjects[-1], Note(self.after_key, "note", self.text, self.at)
        )
        means.margins.set_draft(self.subjects, "")

    def concerns(self, trace: Trace) -> bool:
        if trace.subjects.isdisjoint(self.subjects):
            return False
        # The note may have been edited and then deleted.
        trace.notes.add(self.note)
        return True

    def undo(self, means: Means) -> None:
        _note_as_left(means, self.note, self.text)
        means.margins.delete_note(self.note)
        _put_back_in_draft(means, self.subjects, self.text)


@dataclass(kw_only=True)
class ClearDraft(Action):
    kind = "clear-draft"
    subjects: list[int]
    text: str

    def apply(self, means: Means) -> None:
        # Whatever has been typed since is the start of the next draft.
        means.margins.set_draft(self.subjects, means.margins.draft(self.subjects).removeprefix(self.text))

    def concerns(self, trace: Trace) -> bool:
        return not trace.subjects.isdisjoint(self.subjects)

    def undo(self, means: Means) -> None:
        _put_back_in_draft(means, self.subjects, self.text)


@dataclass(kw_only=True)
class EditNote(Action):
    kind = "edit-note"
    note: int
    earlier: str
    text: str

    def apply(self, means: Means) -> None:
        self._change(means, self.earlier, self.text)

    def concerns(self, trace: Trace) -> bool:
        return self.note in trace.notes

    def undo(self, means: Means) -> None:
        self._change(means, self.text, self.earlier)

    def _change(self, means: Means, old: str, new: str) -> None:
        subject, note = _note_as_left(means, self.note, old)
        means.margins.put_note(subject, replace(note, text=new))


@dataclass(kw_only=True)
class DeleteNote(Action):
    kind = "delete-note"
    note: int
    text: str
    subject: int = 0
    after_key: str | None = None
    at: int | None = None

    def apply(self, means: Means) -> None:
        self.subject, note = _note_as_left(means, self.note, self.text)
        self.after_key, self.at = note.after_key, note.at
        means.margins.delete_note(self.note)

    def concerns(self, trace: Trace) -> bool:
        return self.subject in trace.subjects

    def undo(self, means: Means) -> None:
        means.margins.put_note(self.subject, Note(self.after_key, "note", self.text, self.at, self.note))


@dataclass(kw_only=True)
class RemoveFolder(Action):
    kind = "remove-folder"
    path: str
    received: bool

    def apply(self, means: Means) -> None:
        means.settings.remove_folder(self.path)

    def undo(self, means: Means) -> None:
        if any(folder.path == self.path for folder in means.settings.folders()):
            raise RereadError(f"{self.path} has been added again since.")
        means.settings.put_folder(Folder(self.path, self.received))


@dataclass(kw_only=True)
class ChangeMemories(Action):
    kind = "change-memories"
    # By id: its row before, and after.
    changes: dict[str, list[list[str | None]]]

    def apply(self, means: Means) -> None:
        for name, (_, after) in self.changes.items():
            means.margins.memories.put(name, Stored(*after))

    def undo(self, means: Means) -> None:
        for name, (before, after) in self.changes.items():
            if means.margins.memories.stored(name) != Stored(*after):
                raise RereadError(
                    f"“{self.label}” cannot be undone, because a later action changed the same memory."
                )
            means.margins.memories.put(name, Stored(*before))


def _put_back_in_draft(means: Means, subjects: list[int], text: str) -> None:
    means.margins.set_draft(subjects, "\n\n".join(filter(None, (text, means.margins.draft(subjects)))))


def _note_as_left(means: Means, note_id: int, text: str) -> tuple[int, Note]:
    found = means.margins.note(note_id)
    if found is None or found[1].text != text:
        raise RereadError(
            f"The note has been {'deleted' if found is None else 'edited'} since; undo that first."
        )
    return found
