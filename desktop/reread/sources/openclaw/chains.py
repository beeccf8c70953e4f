"""Groups an agent's segments into conversations, on evidence alone: never by closeness in time."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from reread.model.conversation import RelationType, State
from reread.sources.openclaw.segments import IndexEntry, Segment, id_of_stem


@dataclass(slots=True)
class Evidence:
    """All that one agent's files say."""

    # Names the agent in remembered links and unit keys.
    location: str
    segments: list[Segment] = field(default_factory=list)
    # A database's entries come before those of `sessions.json`.
    entries: list[IndexEntry] = field(default_factory=list)
    # Session keys by session id.
    trajectories: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Chain:
    """One conversation. Its fields are JSON, for a unit's plan."""

    # The session key, or else the stem.
    name: str
    # Oldest first.
    segments: list[Segment]
    native_id: str
    aliases: list[str]
    state: State
    title: str | None
    relation: RelationType
    parent: str | None


def link_chains(evidence: Evidence, links: dict[str, str]) -> list[Chain]:
    """Adds what it learns to `links`, since the index forgets a session once it is reset or deleted."""
    groups: dict[tuple[str | None, str], list[Segment]] = defaultdict(list)
    for segment, key in zip(evidence.segments, _session_keys(evidence, links), strict=True):
        groups[key, key or f"stem:{segment.stem}"].append(segment)
    entries = {entry.key: entry for entry in reversed(evidence.entries)}
    ids_by_stem = {segment.stem: segment.id for segment in evidence.segments}
    chains = []
    for (key, name), segments in groups.items():
        entry = entries.get(key or "")
        spawner_link = f"openclaw-spawner:{evidence.location}:{name}"
        if entry and entry.spawned_by:
            links[spawner_link] = entry.spawned_by
        state = _put_in_order(segments, entry)
        native_id = entry.session_id if entry and entry.session_id else segments[-1].id
        names = [
            *(segment.id for segment in segments),
            *(entry.family if entry else ()),
            *filter(None, [key]),
        ]
        relation, parent = _relation(segments, entry, links.get(spawner_link), ids_by_stem)
        chains.append(
            Chain(
                name=name,
                segments=segments,
                native_id=native_id,
                aliases=[alias for alias in dict.fromkeys(names) if alias != native_id],
                state=state,
                title=entry.title if entry else None,
                relation=relation if parent not in names else "root",
                parent=parent if parent not in names else None,
            )
        )
    return chains


def _session_keys(evidence: Evidence, links: dict[str, str]) -> list[str | None]:
    segments, entries = evidence.segments, evidence.entries[::-1]
    by_row = {segment.id: segment.key for segment in segments if segment.key}
    by_file = {entry.stem: entry.key for entry in entries if entry.stem}
    by_current = {entry.session_id: entry.key for entry in entries if entry.session_id}
    by_family = {session_id: entry.key for entry in entries for session_id in entry.family}
    prefix = f"openclaw:{evidence.location}:"

    def stated_key(segment: Segment) -> str | None:
        ids = segment.ids
        found = [segment.key, *map(by_row.get, ids), by_file.get(segment.stem)]
        found += [table.get(name) for table in (by_current, by_family, evidence.trajectories) for name in ids]
        found += [links.get(prefix + name) for name in ids]
        return next(filter(None, found), None)

    stated = [stated_key(segment) for segment in segments]
    by_stem = {segment.stem: key for segment, key in zip(segments, stated, strict=True) if key}
    keys = [key or by_stem.get(segment.stem) for segment, key in zip(segments, stated, strict=True)]
    links.update({prefix + session_id: key for session_id, key in by_current.items()})
    links.update({prefix + segment.id: key for segment, key in zip(segments, keys, strict=True) if key})
    return keys


def _put_in_order(segments: list[Segment], entry: IndexEntry | None) -> State:
    """Oldest first, and the current segment last. Says whether there is one."""
    segments.sort(key=lambda s: (s.started_at or s.ended_at or inf, s.ended_at or inf))
    current = [segment for segment in segments if not segment.ending]
    if entry and entry.session_id:
        current = [s for s in current if entry.session_id in s.ids or s.stem == entry.stem]
        current.sort(key=lambda s: (s.id == entry.session_id, entry.stem in (s.stem, ""), s.ids[1] == s.id))
    elif segments[-1].ending and current and current[-1].stem != segments[-1].stem:
        # An old file that kept its plain name is not the current one.
        current = []
    if not current:
        return "deleted" if segments[-1].ending == "deleted" else "archive-only"
    segments.sort(key=lambda segment: segment is current[-1])
    return "live"


def _relation(
    segments: list[Segment], entry: IndexEntry | None, spawner: str | None, ids_by_stem: dict[str, str]
) -> tuple[RelationType, str | None]:
    if spawner:
        return "subagent", spawner
    if entry and entry.forked_from:
        return "fork", entry.forked_from
    if stem := segments[0].parent_stem:
        return "fork", ids_by_stem.get(stem) or id_of_stem(stem)
    return "root", None
