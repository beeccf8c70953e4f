"""Groups an agent's segments into conversations, on evidence alone: never by closeness in time."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from reread.model.conversation import ParentLink, State
from reread.sources.openclaw.segments import IndexEntry, Segment, id_of_stem


@dataclass(slots=True)
class Agent:
    """Holds all that the files of one OpenClaw agent say."""

    # Names the agent in remembered links and unit keys.
    location: str
    segments: list[Segment] = field(default_factory=list)
    # A database's entries come before those of `sessions.json`.
    entries: list[IndexEntry] = field(default_factory=list)
    # Session keys by session id.
    trajectories: dict[str, str] = field(default_factory=dict)
    # By session id: files that belong to a segment without being its `location`.
    other_files: dict[str, list[str]] = field(default_factory=dict)


@dataclass(slots=True)
class Chain:
    """Describes one conversation, which is a chain of segments. It is a unit's plan."""

    # The session key, or else the stem.
    name: str
    # Oldest first.
    segments: list[Segment]
    native_id: str
    aliases: list[str]
    state: State
    title: str | None
    link: ParentLink | None


def link_chains(agent: Agent, links: dict[str, str]) -> list[Chain]:
    """Groups the segments, and adds what it learns to `links`, since the index forgets a session that was reset."""
    groups: dict[tuple[str | None, str], list[Segment]] = defaultdict(list)
    for segment, key in zip(agent.segments, _session_keys(agent, links), strict=True):
        groups[key, key or f"stem:{segment.stem}"].append(segment)
    entries = {entry.key: entry for entry in reversed(agent.entries)}
    ids_by_stem = {segment.stem: segment.id for segment in agent.segments}
    chains = []
    for (key, name), segments in groups.items():
        entry = entries.get(key or "")
        spawner_link = f"openclaw-spawner:{agent.location}:{name}"
        if entry and entry.spawned_by:
            links[spawner_link] = entry.spawned_by
        state = _put_in_order(segments, entry)
        native_id = entry.session_id if entry and entry.session_id else segments[-1].id
        names = [*(each.id for each in segments), *(entry.family if entry else ()), *filter(None, [key])]
        aliases = [alias for alias in dict.fromkeys(names) if alias != native_id]
        link = _parent_link(segments, entry, links.get(spawner_link), ids_by_stem)
        title, link = entry.title if entry else None, link if link and link.parent not in names else None
        chains.append(Chain(name, segments, native_id, aliases, state, title, link))
    return chains


def _session_keys(agent: Agent, links: dict[str, str]) -> list[str | None]:
    segments, entries = agent.segments, agent.entries[::-1]
    by_row = {segment.id: segment.key for segment in segments if segment.key}
    by_file = {entry.stem: entry.key for entry in entries if entry.stem}
    by_current = {entry.session_id: entry.key for entry in entries if entry.session_id}
    by_family = {session_id: entry.key for entry in entries for session_id in entry.family}
    prefix = f"openclaw:{agent.location}:"

    def stated_key(segment: Segment) -> str | None:
        ids = segment.ids
        keys = [segment.key, *map(by_row.get, ids), by_file.get(segment.stem)]
        keys += [table.get(name) for table in (by_current, by_family, agent.trajectories) for name in ids]
        keys += [links.get(prefix + name) for name in ids]
        return next(filter(None, keys), None)

    stated = [stated_key(segment) for segment in segments]
    by_stem = {segment.stem: key for segment, key in zip(segments, stated, strict=True) if key}
    keys = [key or by_stem.get(segment.stem) for segment, key in zip(segments, stated, strict=True)]
    links.update({prefix + session_id: key for session_id, key in by_current.items()})
    links.update({prefix + segment.id: key for segment, key in zip(segments, keys, strict=True) if key})
    return keys


def _put_in_order(segments: list[Segment], entry: IndexEntry | None) -> State:
    """Sorts the segments oldest first, with the current one last, and tells whether there is one."""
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


def _parent_link(
    segments: list[Segment], entry: IndexEntry | None, spawner: str | None, ids_by_stem: dict[str, str]
) -> ParentLink | None:
    if spawner:
        return ParentLink("subagent", spawner, "OpenClaw's index names the session that spawned it.")
    stem, original = segments[0].parent_stem, entry.forked_from if entry else None
    original = original or (stem and (ids_by_stem.get(stem) or id_of_stem(stem)))
    evidence = "Its header or OpenClaw's index names the session that it was forked from."
    return ParentLink("fork", original, evidence) if original else None
