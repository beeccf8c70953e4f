"""What `sessions.json`, or a database's node, says of one session key."""

from dataclasses import dataclass

from reread.files.nodes import Node, Unreadable
from reread.model.entries import Json
from reread.model.json_values import as_list, as_object, as_text, parse_json
from reread.sources.openclaw.names import stem_of_path


@dataclass(frozen=True, slots=True)
class IndexEntry:
    key: str
    session_id: str
    stem: str
    family: list[str]
    title: str | None
    spawned_by: str | None
    forked_from: str | None


def entry_fields(key: str, entry: dict[str, Json]) -> dict[str, Json]:
    """An `IndexEntry` as JSON, which a scan can remember."""
    titles = (
        *map(entry.get, ("label", "displayName", "subject")),
        as_object(entry.get("origin")).get("label"),
    )
    return {
        "key": key,
        "session_id": as_text(entry.get("sessionId")),
        "stem": stem_of_path(as_text(entry.get("sessionFile"))),
        "family": [name for name in as_list(entry.get("usageFamilySessionIds")) if as_text(name)],
        "title": next(filter(None, (as_text(title).strip() for title in titles)), None),
        "spawned_by": as_text(entry.get("spawnedBy")) or None,
        "forked_from": as_text(entry.get("parentSessionKey")) or None,
    }


def read_index(file: Node) -> list[dict[str, Json]]:
    try:
        entries = as_object(parse_json(file.read() or b"{}"))
    except ValueError:
        raise Unreadable("it is not valid JSON, so titles and links between resets may be missing") from None
    return [entry_fields(key, entry) for key, entry in entries.items() if isinstance(entry, dict)]
