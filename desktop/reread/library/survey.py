"""Compares the folders on disk with the library, and says what has to be read or dropped."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reread.library.database import Database
from reread.library.intake import Task
from reread.model.conversation import Folder
from reread.sources.registry import SOURCES
from reread.sources.scanning import Scan


@dataclass
class Survey:
    # Newest first.
    tasks: list[Task] = field(default_factory=list)
    # Units, by number.
    vanished: list[int] = field(default_factory=list)
    moved: list[tuple[int, Folder]] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)


def survey(database: Database, folders: Sequence[Folder], links: dict[str, str]) -> Survey:
    with database.reading() as connection:
        query = "SELECT source, key, number, fingerprint, size, folder, received FROM units"
        stored = {(source, key): rest for source, key, *rest in connection.execute(query)}
        scan = Scan(SOURCES, dict(links), database.fact("files") or {})
    result = Survey(links=scan.links)
    seen = set()
    # What lies in a usual folder is the user's own. Elsewhere the innermost folder decides.
    for folder in sorted(folders, key=lambda folder: (not folder.usual, -len(folder.path))):
        for unit in scan.units(folder.path):
            if (unit.source, unit.key) in seen:
                continue
            seen.add((unit.source, unit.key))
            number, fingerprint, size, *home = stored.pop((unit.source, unit.key), (None, None, 0))
            if fingerprint != unit.fingerprint:
                result.tasks.append(Task(unit, folder, unit.size - size if unit.size > size else unit.size))
            elif home != [folder.path, folder.received]:
                result.moved.append((number, folder))
    result.tasks.sort(key=lambda task: -task.unit.modified)
    result.vanished = [number for number, *_ in stored.values()]
    if scan.learned != scan.remembered:
        database.set_fact("files", scan.learned)
    problems = [[problem.location, problem.reason] for problem in scan.problems]
    if problems != (database.fact("problems") or []):
        database.set_fact("problems", problems)
    return result
