"""Brings kept copies into the library, but only those whose originals are gone or have lost entries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reread.files.kept.folder import copy_path, files_in, list_copies, open_copy
from reread.files.kept.format import Manifest, StoredCopy, generation_of
from reread.files.members import MemberNode
from reread.files.nodes import IN_ARCHIVE, READ_ERRORS
from reread.library.ingest_options import IngestOptions
from reread.model.conversation import Folder, Kept, Problem
from reread.model.errors import reason_of
from reread.sources.registry import SOURCES, source_named
from reread.sources.scanning import Scan
from reread.sources.source import Unit

KEPT = "kept:"


@dataclass(frozen=True, slots=True)
class KeptState:
    """Tells a scan where the kept copies are, and which conversations the user has forgotten."""

    folder: Path | None = None
    # Units and conversations, each by its `name_of`.
    forgotten: frozenset[str] = frozenset()

    def names(self) -> list[str]:
        return sorted(list_copies(self.folder)) if self.folder else []


class _Links(dict[str, str]):
    """Looks a kept file's links up under its original's location."""

    def __init__(self, links: Mapping[str, str], prefix: str) -> None:
        super().__init__()
        self._links, self._prefix = links, prefix

    def get(self, name: str, default: None = None) -> str | None:  # type: ignore[override]
        return self._links.get(name.replace(self._prefix, "")) or super().get(name)


def units_in(copy: StoredCopy, links: Mapping[str, str]) -> tuple[list[Unit], list[Problem]]:
    """Scans a kept copy as if it were a folder, and returns its units and problems."""
    location, manifest = str(copy.path), copy.manifest
    sources = [source for source in SOURCES if manifest.reader in (source.name, source.former_name)]
    scan = Scan(sources, _Links(links, location + IN_ARCHIVE[0]), unwraps=False)
    return list(scan.walk(MemberNode(files_in(copy)))), scan.problems


class KeptUnits:
    """Finds the kept copies that have to stand in for their originals."""

    def __init__(self, kept_state: KeptState, folders: Sequence[Folder], scan: Scan) -> None:
        self._kept_state, self._scan = kept_state, scan
        self._own = [folder.path for folder in folders if not folder.received]

    def missing(self, present: set[str]) -> Iterator[tuple[str, StoredCopy, Kept]]:
        """Yields each copy whose original is not `present`, with the reason. Skips folders that the user removed."""
        kept = self._kept_state.folder
        for name in self._kept_state.names():
            if name in present or not (path := kept and copy_path(kept, name)):
                continue
            try:
                copy = open_copy(path)
            except READ_ERRORS as error:
                self._scan.problems.append(Problem(str(path), reason_of(error)))
                continue
            manifest, folder = copy.manifest, copy.manifest.folder
            if (
                manifest.is_in_usual_folder
                or folder in self._own
                or any(map(Path(folder).is_relative_to, self._own))
            ):
                yield name, copy, "earlier" if generation_of(name) else self._kept_reason(manifest)

    def tasks(
        self, name: str, copy: StoredCopy, reason: Kept, fingerprint: str
    ) -> Iterator[tuple[Unit, IngestOptions]]:
        manifest = copy.manifest
        units, problems = units_in(copy, self._scan.links)
        self._scan.problems += () if units else problems
        for number, unit in enumerate(units):
            renamed = source.renamed_ids(unit) if (source := source_named(unit.source)) else {}
            only = (
                frozenset(renamed.get(each, each) for each in manifest.lost) if reason == "earlier" else None
            )
            overlays = {renamed.get(each, each): form for each, form in manifest.conversations.items()}
            ingest_options = IngestOptions(
                only=only, overlays=overlays, kept=reason, generation=generation_of(name)
            )
            yield replace(unit, key=f"{KEPT}{name}:{number}", fingerprint=fingerprint), ingest_options

    def _kept_reason(self, manifest: Manifest) -> Kept:
        folder, main = Path(manifest.folder), Path(manifest.files[0].path)
        try:
            # A disk that is not mounted leaves an empty folder on another device.
            is_there = folder.stat().st_dev == manifest.device or not folder.is_dir() or any(folder.iterdir())
        except OSError:
            # A database, or one file that was added on its own, is deleted like any other.
            is_there = (
                manifest.folder == manifest.original.partition(IN_ARCHIVE)[0] and folder.parent.is_dir()
            )
            return "deleted" if is_there else "offline"
        is_unreadable = any(main.is_relative_to(problem.location) for problem in self._scan.problems)
        return "deleted" if is_there and not is_unreadable else "offline"
