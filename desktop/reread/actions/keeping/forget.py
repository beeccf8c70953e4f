"""Erases conversations from all that Reread holds. It is the one thing that cannot be undone."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from reread.actions.activity import Activity
from reread.actions.keeping.keeper import Keeper, by_unit, kept_name
from reread.library.catalogue import Catalogue
from reread.library.database import Database
from reread.library.indexer import Indexer
from reread.library.locks import search_lock
from reread.model.conversation import Conversation
from reread.reading.desk import Desk
from reread.reading.keep_rules import KeepRules
from reread.reading.shelf import Shelf
from reread.sources.export.source import Export
from reread.sources.identity import forgotten_name_of


class Forgetting:
    def __init__(
        self,
        database: Database,
        catalogue: Catalogue,
        indexer: Indexer,
        keeper: Keeper,
        rules: KeepRules,
        desk: Desk,
        activity: Activity,
    ) -> None:
        self._database, self._catalogue, self._indexer, self._keeper = database, catalogue, indexer, keeper
        self._rules, self._desk, self._activity = rules, desk, activity

    def forget(self, shelf: Shelf, conversations: Sequence[Conversation]) -> None:
        """With their subagents and earlier generations. Each step can be repeated, and the library's is last."""
        chosen = [each for found in conversations for each in shelf.received_twins(found)]
        doomed = shelf.with_subagents([each for found in chosen for each in shelf.generations(found)])
        copies = [copy for found in doomed for copy in found.copies]
        ids = {found.id for found in doomed}
        with self._keeper.copies.lock, ExitStack() as held:
            self._keeper.copies.erase_from_primer([name for copy in copies for name in copy.names])
            held.enter_context(self._indexer.locked())
            units, members = self._catalogue.units(), by_unit(shelf.conversations)
            names = {forgotten_name_of(c, reader) for c in copies for reader in (c.source, Export.name)}
            touched = [units[number] for number in {copy.unit for copy in copies} if number in units]
            others = {unit: [each for each in members[unit.number] if each.id not in ids] for unit in touched}
            # A unit's name outlives a reset, which gives its conversation a new id.
            names |= {
                kept_name(unit)
                for unit in touched
                if not others[unit]
                and (copy := members[unit.number][0].copy).about.aliases
                and not copy.received
            }
            self._rules.set_forgotten(self._rules.keepsakes().forgotten | names)
            for unit in touched:
                self._erase_copy(kept_name(unit), others[unit])
            subjects = [subject for found in doomed for subject in self._desk.subjects(shelf, found)]
            self._activity.erase(subjects, [file for copy in copies for file in copy.files])
            with search_lock(self._database.cache):
                # The index keeps a deleted entry's words until some later merge, so it starts again.
                shutil.rmtree(self._database.search_folder, ignore_errors=True)
                self._catalogue.erase([copy.number for copy in copies])

    def _erase_copy(self, name: str, others: list[Conversation]) -> None:
        """Whatever else the copy holds is kept as JSON."""
        copies = self._keeper.copies
        if others and (manifest := copies.manifest(name)):
            with copies.packing(name, manifest) as packer:
                files = self._keeper.as_json(packer, others)
            left = {each.copy.native_id for each in others}
            overlays = {
                native_id: form for native_id, form in manifest.conversations.items() if native_id in left
            }
            copies.commit(
                name, replace(manifest, reader=Export.name, files=files, conversations=overlays), repacks=True
            )
        else:
            copies.erase(name)
