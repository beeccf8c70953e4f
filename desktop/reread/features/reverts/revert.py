"""Defines the action that writes a revert's files, all of them or none, and can write them back."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import InitVar, dataclass, field
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from reread.conversations.plain_text import patch_of
from reread.features.activity import Action, ActionContext, ForgottenItems
from reread.features.reverts.contents import Content, check_writable, digest_of, read_content
from reread.features.reverts.plans import Rewrite
from reread.features.reverts.projects import Projects, checked_file
from reread.features.reverts.reversal import Conflict, merged
from reread.files.durable import replace_durably, sync_folder, written_durably
from reread.model.actions import BACKUP_DAYS
from reread.model.entries import Json
from reread.model.errors import RereadError

# A rewrite as the journal holds it: `root`, `file`, and for `now` and `then` a digest and a mode, or null.
StoredRewrite = dict[str, Json]
_DEFAULT_MODE = 0o644


@dataclass(kw_only=True)
class Revert(Action):
    kind = "revert"
    writes_files = True
    planned: InitVar[Sequence[Rewrite]] = ()
    # [subject, key, text, caveat] for each line that the transcripts gain.
    lines: list[list[Json]] = field(default_factory=list)
    files: list[StoredRewrite] = field(default_factory=list)
    is_applied: bool = False
    # What is being written, in either direction, and whether any file may have been replaced yet.
    under_way: list[StoredRewrite] = field(default_factory=list)
    has_begun: bool = False
    made_folders: list[str] = field(default_factory=list)

    def __post_init__(self, planned: Sequence[Rewrite]) -> None:
        self._planned = planned

    def apply(self, context: ActionContext) -> None:
        for line in self.lines:
            context.annotation_store.add_reverted(context.id, *line)
        self.files = [_stored(rewrite) for rewrite in self._planned]
        self._write(context, self._planned)

    def preview_undo(self, context: ActionContext) -> str:
        return patch_of([rewrite.change for rewrite in self._undoing(context)])

    def concerns(self, forgotten: ForgottenItems) -> bool:
        return any(line[0] in forgotten.subjects for line in self.lines)

    def undo(self, context: ActionContext) -> None:
        self._write(context, self._undoing(context))

    def recover(self, context: ActionContext) -> bool:
        self._remove_staged(context)
        if not self.has_begun:
            return self._settled(is_applied=self.is_applied)
        rewrites = [_loaded(context, stored) for stored in self.under_way]
        digests = [digest_of(read_content(checked_file(each.root, each.file))) for each in rewrites]
        if digests == [digest_of(each.then) for each in rewrites]:
            return self._settled(is_applied=not self.is_applied)
        written = [
            each for each, digest in zip(rewrites, digests, strict=True) if digest != digest_of(each.now)
        ]
        self._replace(
            context, [Rewrite(each.root, each.file, each.then, each.now) for each in written], lambda: None
        )
        return self._settled(is_applied=self.is_applied)

    def _undoing(self, context: ActionContext) -> list[Rewrite]:
        """Plans the rewrites that undo the revert, keeping whatever has changed elsewhere in the files since."""
        rewrites = []
        for done in (_loaded(context, stored) for stored in self.files):
            now = read_content(checked_file(done.root, done.file))
            try:
                rewrites.append(Rewrite(done.root, done.file, now, _with_change_back(done, now)))
            except Conflict:
                raise RereadError(
                    f"{done.file} has been changed in the same place since, so this cannot be undone."
                ) from None
            check_writable(done.file)
        return rewrites

    def _write(self, context: ActionContext, rewrites: Sequence[Rewrite]) -> None:
        _check_unchanged(rewrites)
        _back_up(context.backup, [side for each in rewrites for side in (each.now, each.then) if side])
        self.under_way = [_stored(rewrite) for rewrite in rewrites]
        missing = {
            str(parent)
            for each in rewrites
            if each.then
            for parent in each.file.parents
            if not parent.exists()
        }
        self.made_folders = sorted({*self.made_folders, *missing})
        context.save()

        def begin() -> None:
            self.has_begun = True
            context.save()

        self._replace(context, rewrites, begin)
        self._settled(is_applied=not self.is_applied)

    def _replace(
        self, context: ActionContext, rewrites: Sequence[Rewrite], begin: Callable[[], None]
    ) -> None:
        """Stages every file and then puts them in place, so that a full disk stops it before any has changed."""
        for each in rewrites:
            if each.then:
                each.file.parent.mkdir(parents=True, exist_ok=True)
                with written_durably(
                    _staged(context, each.file), each.file.stat() if each.now else None
                ) as out:
                    out.write(each.then.data)
                    if not each.now:
                        _staged(context, each.file).chmod(each.then.mode or _DEFAULT_MODE)
        _check_unchanged(rewrites)
        begin()
        # A moved file is made before its other name goes.
        for each in sorted(rewrites, key=lambda each: each.then is None):
            if each.then:
                replace_durably(_staged(context, each.file), each.file)
            else:
                each.file.unlink()
                sync_folder(each.file.parent)

    def _remove_staged(self, context: ActionContext) -> None:
        for stored in self.under_way:
            _staged(context, Path(stored["file"])).unlink(missing_ok=True)

    def _settled(self, *, is_applied: bool) -> bool:
        self.is_applied, self.under_way, self.has_begun = is_applied, [], False
        for folder in () if is_applied else reversed(self.made_folders):
            with suppress(OSError):
                Path(folder).rmdir()
        return is_applied


def _with_change_back(done: Rewrite, now: Content | None) -> Content | None:
    if digest_of(now) == digest_of(done.then):
        return done.now
    if not (now and done.now and done.then):
        raise Conflict
    base, wanted = done.then.text, done.now.text
    return now.rewritten(lambda text: merged(base, text, wanted))


def _check_unchanged(rewrites: Sequence[Rewrite]) -> None:
    for each in rewrites:
        if checked_file(each.root, each.file) != each.file or digest_of(read_content(each.file)) != digest_of(
            each.now
        ):
            raise RereadError(f"{each.file} has changed in the meantime, so it was left alone.")


def _staged(context: ActionContext, file: Path) -> Path:
    return file.with_name(f".reread-{context.id}-{xxh3_64_hexdigest(os.fsencode(file.name))}.part")


def _back_up(folder: Path, contents: list[Content]) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for content in contents:
        if not (file := folder / str(digest_of(content))).exists():
            with written_durably(folder / "part") as out:
                out.write(content.data)
            replace_durably(folder / "part", file)


def _stored(rewrite: Rewrite) -> StoredRewrite:
    now, then = (side and [digest_of(side), side.mode] for side in (rewrite.now, rewrite.then))
    return {"root": str(rewrite.root), "file": str(rewrite.file), "now": now, "then": then}


def _loaded(context: ActionContext, stored: StoredRewrite) -> Rewrite:
    def content(digest: str, mode: int | None) -> Content:
        try:
            backup = Content((context.backup / digest).read_bytes(), mode)
        except FileNotFoundError:
            raise RereadError(
                f"Its backup is gone: backups are kept for {BACKUP_DAYS} days, or until cleared."
            ) from None
        if digest_of(backup) != digest:
            raise RereadError(f"Its backup in {context.backup} is damaged.")
        return backup

    now, then = (side and content(*side) for side in (stored["now"], stored["then"]))
    was = Path(stored["root"])
    if (root := was if was.is_dir() else Projects(context.settings).current_location(was.as_posix())) is None:
        raise RereadError(f"The project folder {was} is not there.")
    return Rewrite(root, root / Path(stored["file"]).relative_to(was), now, then)
