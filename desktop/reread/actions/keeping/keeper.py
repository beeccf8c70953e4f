"""Copies what the library has read, so that it outlives the agent's clean-up."""

import io
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reread.library.blobs import Outdated, uncut, with_image_data
from reread.library.catalogue import Catalogue, StoredUnit
from reread.library.database import Database
from reread.library.kept_units import KEPT, units_in
from reread.library.pages import Pages
from reread.model.conversation import Conversation, Folder
from reread.model.entries import Message, Thinking, ToolCall
from reread.model.errors import RereadError, reason_of
from reread.model.events import FormerKey, Select
from reread.model.json_form import conversation_json, entry_json, usage_call_json
from reread.model.progress import Progress, Report
from reread.reading.keep_rules import KeepRules
from reread.sources.databases import SQLITE_MAGIC
from reread.sources.export.source import Export
from reread.sources.export.writer import Forms, write_json
from reread.sources.identity import forgotten_name_of
from reread.sources.kept import JSON_FILE, KeptFile, Manifest, name_of
from reread.sources.nodes import READ_ERRORS, Node, Unreadable, node_at
from reread.sources.registry import source_named
from reread.sources.source import ORIGINAL
from reread.workspace.kept import KeptCopies
from reread.workspace.packer import Packer
from reread.workspace.settings import Settings

# Copying stops while the disk still has room for everything else.
_SPARE_BYTES = 200 << 20
_OVERLAID = ("source", "project", "folder", "aliases", "lineage", "state")


class KeepingStopped(RereadError):
    def __init__(self, folder: Path, reason: str) -> None:
        super().__init__(
            f"Copies are no longer being kept in {folder}: {reason}. Those already there are safe."
        )


class Keeper:
    def __init__(
        self, database: Database, catalogue: Catalogue, rules: KeepRules, settings: Settings
    ) -> None:
        self._database, self._catalogue, self._rules, self._settings = database, catalogue, rules, settings
        self.copies = KeptCopies(rules.folder)

    def catch_up(
        self, listed: Callable[[], Sequence[Conversation]], folders: Sequence[Folder], report: Report
    ) -> bool:
        """True if the library has to look again. Raises KeepingStopped."""
        if not self._rules.is_on():
            return False
        with self._database.reading():
            units, conversations = self._catalogue.units(), listed()
        own, names = (
            {each.path: each for each in folders if not each.received},
            set(self._rules.keepsakes().names()),
        )
        waiting = [
            (units[number], members)
            for number, members in by_unit(conversations).items()
            if number in units and members[0].copy.rank == ORIGINAL and members[0].copy.folder in own
            if units[number].kept_fingerprint != units[number].fingerprint
            or kept_name(units[number]) not in names
        ]
        has_news = False
        try:
            for done, (unit, members) in enumerate(waiting):
                report(Progress("Keeping copies", done, len(waiting)))
                has_news |= self._keep_if_allowed(unit, members, own[members[0].copy.folder])
            return self._drop_moved(conversations) or has_news
        except OSError as error:
            raise KeepingStopped(self.copies.folder, reason_of(error)) from error

    def _keep_if_allowed(self, unit: StoredUnit, members: list[Conversation], folder: Folder) -> bool:
        with self.copies.lock:
            # Asked under the lock, since the user may have changed their mind during a long run.
            names = {kept_name(unit), *(forgotten_name_of(each.copy, unit.source) for each in members)}
            if (
                not (self._rules.is_on() and self._rules.is_on(folder.path))
                or names & self._rules.keepsakes().forgotten
            ):
                return False
            if shutil.disk_usage(self.copies.folder.parent).free < _SPARE_BYTES:
                raise KeepingStopped(self.copies.folder, "the disk is nearly full")
            try:
                has_lost = self._keep(unit, members, folder)
            except (FileNotFoundError, Outdated, Unreadable):
                # It has changed again, or is in Problems. The next pass sees to it.
                return False
            self._catalogue.note_kept(unit)
            return has_lost

    def _keep(self, unit: StoredUnit, members: list[Conversation], folder: Folder) -> bool:
        name = kept_name(unit)
        earlier = self._readable_manifest(name)
        if earlier and (earlier.fingerprint, earlier.folder) == (unit.fingerprint, folder.path):
            return False
        files = [node_at(location) for location in members[0].copy.files]
        is_json = unit.is_partial or any(map(_is_database, files))
        with self.copies.packing(name, earlier) as packer:
            kept, is_appended = (
                (self.as_json(packer, members), False) if is_json else _as_bytes(packer, unit, files, earlier)
            )
            manifest = Manifest(
                reader=Export.name if is_json else unit.source,
                folder=folder.path,
                is_in_usual_folder=folder.usual,
                device=Path(folder.path).stat().st_dev,
                fingerprint=unit.fingerprint,
                pack=packer.pack.name,
                files=kept,
                conversations={each.copy.native_id: _overlay(each) for each in members},
            )
        lost = self._lost((name, earlier), (name, manifest)) if earlier and not is_appended else []
        if earlier and lost:
            self.copies.set_aside(name, replace(earlier, lost=lost))
        self.copies.commit(name, manifest)
        return bool(lost)

    def as_json(self, packer: Packer, members: Sequence[Conversation]) -> list[KeptFile]:
        """Without the user's notes and titles, which stay in the workspace."""

        def forms(found: Conversation) -> Forms:
            pages = Pages(self._database, found.copy.number)
            entries = (
                entry_json(with_image_data(uncut(entry, pages.blob), pages.blob), position + 1)
                for position, entry in pages.entries(range(len(pages.outline)))
            )
            return Forms(
                conversation_json(found), entries, map(usage_call_json, self._catalogue.usage_calls(found))
            )

        out = io.BufferedWriter(packer)
        write_json(out, map(forms, members))
        out.detach()
        return [KeptFile(JSON_FILE, packer.finish())]

    def _readable_manifest(self, name: str) -> Manifest | None:
        """A damaged copy, or one from a later release, is put aside untouched."""
        try:
            manifest = self.copies.manifest(name)
            if manifest is None or self.copies.has_its_parts(name, manifest):
                return manifest
        except Unreadable:
            pass
        self.copies.abandon(name)
        return None

    def _lost(self, old: tuple[str, Manifest], new: tuple[str, Manifest]) -> list[str]:
        """The conversations that have entries in the old copy which the new one lacks."""
        # A reset renames a conversation, so the name counts only where there are several.
        is_shared = max(len(manifest.conversations) for _, manifest in (old, new)) > 1
        left = {(name * is_shared, key) for name, key in self._keys(*new, with_former=True)}
        return sorted({name for name, key in self._keys(*old) if (name * is_shared, key) not in left})

    def _keys(self, name: str, manifest: Manifest, *, with_former: bool = False) -> Iterator[tuple[str, str]]:
        selected = ""
        with self.copies.readable(name, manifest) as location:
            for unit in units_in(location, manifest, self._settings.links())[0]:
                source = source_named(unit.source)
                try:
                    for event in source.read(unit, None) if source else ():
                        if isinstance(event, Select):
                            selected = event.native_id
                        elif isinstance(event, (Message, Thinking, ToolCall)):
                            yield selected, event.key
                        elif with_former and isinstance(event, FormerKey):
                            yield selected, event.former
                except READ_ERRORS:
                    continue

    def _drop_moved(self, conversations: Sequence[Conversation]) -> bool:
        """A file that was only moved has a copy under its new name. The old one goes, unless it holds more."""
        units, has_changed = self._catalogue.units(), False
        for found in conversations:
            if found.copy.rank != ORIGINAL or not (
                stale := [c for c in found.copies if c.about.kept == "deleted"]
            ):
                continue
            for old in (
                units[copy.unit] for copy in stale if copy.unit in units and found.copy.unit in units
            ):
                names = kept_name(old), kept_name(units[found.copy.unit])
                with self.copies.lock:
                    before, after = map(self.copies.manifest, names)
                    if before and after:
                        if lost := self._lost((names[0], before), (names[1], after)):
                            self.copies.set_aside(names[0], replace(before, lost=lost))
                        self.copies.erase(names[0])
                        has_changed = True
        return has_changed


def kept_name(unit: StoredUnit) -> str:
    """The copy that the unit has, or is."""
    return unit.key.split(":")[1] if unit.key.startswith(KEPT) else name_of(unit.source, unit.key)


def by_unit(conversations: Sequence[Conversation]) -> dict[int, list[Conversation]]:
    """Each conversation as that unit's own copy has it."""
    members = defaultdict(list)
    for found in conversations:
        for copy in found.copies:
            members[copy.unit].append(replace(found, copies=(copy,), title=copy.title))
    return members


def _as_bytes(
    packer: Packer, unit: StoredUnit, files: list[Node], earlier: Manifest | None
) -> tuple[list[KeptFile], bool]:
    """Also says whether the earlier copy has only been added to."""
    source = source_named(unit.source)
    assert source
    extras = [
        each for each in source.belongings(files) if each.is_file and not Path(each.location).is_symlink()
    ]
    before = {file.path: file for file in earlier.files} if earlier else {}
    taken = [
        packer.take(file, before.pop(path, None))
        for path, file in {f.location: f for f in (*files, *extras)}.items()
    ]
    return [kept for kept, _ in taken], not before and all(is_whole for _, is_whole in taken)


def _is_database(file: Node) -> bool:
    with file.open() as stream:
        return stream.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


def _overlay(found: Conversation) -> dict[str, object]:
    form = conversation_json(found)
    return {name: form[name] for name in _OVERLAID} | {"title": found.title if found.copy.is_titled else None}
