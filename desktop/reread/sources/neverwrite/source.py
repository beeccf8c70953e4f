"""Finds NeverWrite's sessions, and chooses between those that share an id."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reread.files.head import Head
from reread.files.json_stream import JsonStream
from reread.files.nodes import READ_ERRORS, Node
from reread.model.entries import Json
from reread.model.errors import reason_of
from reread.model.events import Event
from reread.model.json_values import as_count, as_text
from reread.sources.compactor import Compactor
from reread.sources.neverwrite import places
from reread.sources.neverwrite.folder import CURRENT_NAME, folder_name, kind_of, open_folder, own_files
from reread.sources.neverwrite.rows import exact_texts
from reread.sources.source import Listing, Source, Unit

# The lowest wins.
_CURRENT_FOLDER, _OLDER_FOLDER, _LEGACY_FILE = range(3)
_PARTS = ("meta", "index", "transcript", "legacy")


class _Candidate(NamedTuple):
    key: str
    rank: int
    # A few fields of the meta file.
    summary: dict[str, Json]
    # By the names in `_PARTS`.
    parts: dict[str, Node | None]
    files: tuple[Node, ...]
    vault: places.Vault

    @property
    def id(self) -> str:
        return as_text(self.summary.get("session_id")).strip()


class NeverWrite(Source):
    name = "neverwrite"
    label = "NeverWrite"
    folder_variables = ("NEVERWRITE_APP_DATA_DIR",)
    colour = "#8b5fd6"
    spans_files = True
    exact_texts = staticmethod(exact_texts)

    @property
    def compactor(self) -> Compactor:
        # Loaded late, since reading needs none of it.
        from reread.sources.neverwrite.compacting.compactor import SessionCompactor

        return SessionCompactor()

    def usual_folders(self) -> Iterable[Path]:
        return places.usual_folders()

    def recognises(self, head: Head) -> bool:
        return kind_of(head) is not None

    def belongings(self, files: Sequence[Node]) -> Iterator[Node]:
        for file in files:
            sessions = file.parent if file.parent.name == places.SESSIONS else file.parent.parent
            yield from places.Vault.around(sessions).blobs_named_in(file)

    def objection_to_writing_in(self, folder: Path) -> str | None:
        if places.is_in_storage_root(folder) or CURRENT_NAME.fullmatch(folder.name):
            return "one stray file in its history folder makes NeverWrite refuse all chats of that vault"
        return None

    def units(self, listing: Listing) -> Iterator[Unit]:
        children = list(listing.children.values())
        sessions = [_session_folder(listing, listing.folder, children)]
        if listing.folder.name == places.SESSIONS:
            sessions += [_session_folder(listing, child) for child in children if child.is_folder]
        sessions += [_single_file(listing, file) for file in listing.files_of(self.name)]
        rivals: dict[str, list[_Candidate]] = {}
        for session in filter(None, sessions):
            rivals.setdefault(session.id or session.key, []).append(session)
        for group in rivals.values():
            group.sort(key=lambda each: (each.rank, -(as_count(each.summary.get("updated_at")) or 0)))
            yield self._unit(listing, group)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        from reread.sources.neverwrite.reader import read_folder, read_legacy

        return read_legacy(unit.plan) if unit.plan["legacy"] else read_folder(unit.plan, checkpoint)

    def _unit(self, listing: Listing, rivals: list[_Candidate]) -> Unit:
        """Makes the unit of the first session. The others' files are its too, so that naming one opens it."""
        session = rivals[0]
        # NeverWrite drops `forked_from` at the fork's next save.
        link = f"{self.name}:fork:{session.id}"
        if session.id and (original := as_text(session.summary.get("forked_from"))):
            listing.links[link] = original
        parts = {name: file for name, file in session.parts.items() if file}
        plan = dict.fromkeys(_PARTS) | {name: file.location for name, file in parts.items()}
        plan |= {"id": session.id, "forked_from": listing.links.get(link)}
        unit = self.unit_of_files(session.key, list(parts.values()), plan)
        files = tuple(file.location for rival in rivals for file in rival.files)
        fingerprint = f"{unit.fingerprint}|{session.vault.stamp}|{plan['forked_from']}"
        return replace(unit, files=files, fingerprint=fingerprint)


def _session_folder(listing: Listing, folder: Node, children: list[Node] | None = None) -> _Candidate | None:
    own: list[Node] = []
    try:
        children = folder.children() if children is None else children
        own = own_files(children)
        # Names such as index.json are common, so they prove nothing alone.
        is_named_so = CURRENT_NAME.fullmatch(folder.name)
        if not any(is_named_so or _kind(listing, file) not in (None, "legacy") for file in own):
            return None
        session = open_folder(children)
        parts = {"meta": session.meta, "index": session.index, "transcript": session.transcript}
        # Taking each size now finds a dangling link while it can still be this session's problem alone.
        if not [file.stat.size for file in parts.values() if file]:
            return None
        summary = listing.remember(session.meta, "neverwrite-summary", _summary_of) if session.meta else {}
    except READ_ERRORS as error:
        listing.report(folder, reason_of(error))
        for file in own:
            listing.claim(file)
        return None
    for file in session.files:
        listing.claim(file)
    is_current = folder.name == folder_name(as_text(summary.get("session_id")))
    rank = _CURRENT_FOLDER if is_current else _OLDER_FOLDER
    return _Candidate(
        folder.location, rank, summary, parts, session.files, places.Vault.around(folder.parent)
    )


def _single_file(listing: Listing, file: Node) -> _Candidate | None:
    listing.claim(file)
    kind = _kind(listing, file)
    if kind not in ("legacy", "transcript"):
        listing.report(file, "it is one file of a NeverWrite session, whose messages are in transcript.jsonl")
        return None
    summary = listing.remember(file, "neverwrite-summary", _summary_of) if kind == "legacy" else {}
    vault = places.Vault.around(file.parent)
    return _Candidate(file.location, _LEGACY_FILE, summary, {kind: file}, (file,), vault)


def _kind(listing: Listing, file: Node) -> Json:
    with suppress(*READ_ERRORS):
        return listing.remember(file, "neverwrite-kind", lambda file: kind_of(Head(file)))
    return None


def _summary_of(file: Node) -> dict[str, Json]:
    with JsonStream(file) as stream:
        return stream.skim(("session_id", "updated_at", "forked_from"))
