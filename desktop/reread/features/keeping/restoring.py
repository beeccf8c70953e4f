"""Puts a kept conversation's original files back, so that the agent can resume it."""

import os
import shutil
from contextlib import suppress
from dataclasses import InitVar, dataclass, field
from hashlib import sha256
from io import BytesIO
from pathlib import Path

from reread.conversations.snapshot import Snapshot
from reread.features.activity import Action, ActionContext, Activity, ForgottenItems
from reread.features.keeping.importing import import_files
from reread.files.durable import STAGED_SUFFIX, sync_folder, written_durably
from reread.files.kept.folder import files_in, open_copy
from reread.files.kept.format import Damaged
from reread.files.members import MemberNode, parts_of
from reread.files.nodes import IN_ARCHIVE, DiskNode, Node
from reread.model.conversation import Conversation
from reread.model.errors import RereadError, file_errors_explained
from reread.sources.registry import SOURCES


@file_errors_explained()
def restore(activity: Activity, snapshot: Snapshot, conversation: Conversation) -> int:
    """Restores the conversation with the subagents that went with it, and gives the action's id."""
    try:
        return activity.perform(_restoring(snapshot, conversation))
    except Damaged as error:
        raise RereadError(f"“{conversation.title}” cannot be restored: {error}. Try exporting it.") from error


def _restoring(snapshot: Snapshot, conversation: Conversation) -> "Restore":
    copy = conversation.copy
    if not copy.metadata.kept:
        raise RereadError(
            f"“{conversation.title}” is still in {copy.files[0]}, so there is nothing to restore."
        )
    family = [
        member
        for member in snapshot.with_subagents([conversation])
        if (member.copy.metadata.kept, member.copy.reader) == (copy.metadata.kept, copy.reader)
    ]
    label = f"Restored “{conversation.title}”"
    wanted: dict[str, Node | bytes] = {}
    if copy.reader != copy.source:
        files, last_step = import_files([member.copy for member in family])
        wanted |= files
        detail = f"a file for its agent to import. {last_step}"
        return Restore(label=label, detail=detail, wanted=wanted, imported_id=copy.native_id)
    for member in family:
        wanted |= _missing_files(member)
    return Restore(label=label, detail=next(iter(wanted)), wanted=wanted)


def _missing_files(conversation: Conversation) -> dict[str, Node]:
    """Returns the kept files that are not on disk, by original path, the main one first."""
    location = conversation.copy.files[0].partition(IN_ARCHIVE)[0]
    stored = open_copy(Path(location))
    manifest, files = stored.manifest, files_in(stored)
    nodes = {file.path: MemberNode(files, parts_of(file.path)) for file in manifest.files}
    for path, node in nodes.items():
        if IN_ARCHIVE in path:
            raise RereadError(f"{path} lay in a zip, which Reread never changes; export it instead.")
        if (
            node.location in conversation.copy.files
            and os.path.lexists(path)
            and DiskNode(path).sha256() != node.sha256()
        ):
            raise RereadError(f"{path} exists, and Reread never restores over a file; move it away first.")
    if not (missing := {path: node for path, node in nodes.items() if not os.path.lexists(path)}):
        raise RereadError(f"{manifest.files[0].path} is there already.")
    return dict(missing)


@dataclass(kw_only=True)
class Restore(Action):
    """Writes kept files back to their original paths, never over an existing file."""

    kind = "restore"
    writes_files = True
    wanted: InitVar[dict[str, Node | bytes] | None] = None
    # By path, in the order in which they appear: a digest of each file.
    files: dict[str, str] = field(default_factory=dict)
    made_folders: list[str] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    # For files to be imported, whose paths do not tell which conversation they hold.
    imported_id: str | None = None

    def __post_init__(self, wanted: dict[str, Node | bytes] | None) -> None:
        # The main file comes last, so that the agent never finds half a session.
        self._wanted = dict(reversed((wanted or {}).items()))

    def apply(self, context: ActionContext) -> None:
        paths = [Path(path) for path in self._wanted]
        self.files = {
            path: sha256(node).hexdigest() if isinstance(node, bytes) else node.sha256()
            for path, node in self._wanted.items()
        }
        self.made_folders = sorted(
            {str(parent) for path in paths for parent in path.parents if not parent.exists()}
        )
        self.staged = [
            str(_staging_folder(path) / f".{os.getpid()}-{context.id}-{n}{STAGED_SUFFIX}")
            for n, path in enumerate(paths)
        ]
        context.save()
        for staged, node in zip(self.staged, self._wanted.values(), strict=True):
            with (
                BytesIO(node) if isinstance(node, bytes) else node.open() as stream,
                written_durably(Path(staged)) as out,
            ):
                shutil.copyfileobj(stream, out)
        for staged, path in zip(self.staged, paths, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Unlike a rename, a link never replaces a file.
            path.hardlink_to(staged)
            sync_folder(path.parent)
        self._remove_staged()

    def preview_undo(self, context: ActionContext) -> str:
        for path in self.files:
            if os.path.lexists(path) and not self._is_ours(path):
                raise RereadError(f"{path} has changed since it was restored, so it stays.")
        return "\n".join(["This removes the restored files. Reread's copy stays.", *self.files])

    def concerns(self, forgotten: ForgottenItems) -> bool:
        is_of_files = any(file.endswith(path) for path in self.files for file in forgotten.files)
        return is_of_files or self.imported_id in forgotten.native_ids

    def undo(self, context: ActionContext) -> None:
        for path in filter(self._is_ours, reversed(self.files)):
            Path(path).unlink()
        for folder in reversed(self.made_folders):
            with suppress(OSError):
                Path(folder).rmdir()

    def recover(self, context: ActionContext) -> bool:
        self._remove_staged()
        if self.files and all(map(os.path.lexists, self.files)):
            return True
        self.undo(context)
        return False

    def _is_ours(self, path: str) -> bool:
        return DiskNode(path).is_file and DiskNode(path).sha256() == self.files[path]

    def _remove_staged(self) -> None:
        for staged in self.staged:
            Path(staged).unlink(missing_ok=True)


def _staging_folder(file: Path) -> Path:
    return next(
        folder
        for folder in file.parents
        if folder.is_dir() and not any(source.objection_to_writing_in(folder) for source in SOURCES)
    )
