"""Gathers what a rollout's headers say of it, and tells which of its turns it inherited."""

from dataclasses import dataclass, field

from reread.model.conversation import ParentLink
from reread.model.entries import Json
from reread.model.json_values import as_object, as_text, dig, first_text
from reread.sources.codex.layout import time_of


@dataclass(slots=True)
class ThreadHeaders:
    """Holds the first value that the thread's own headers give for each of these."""

    thread_id: str
    project: str | None = None
    version: str | None = None
    git_branch: str | None = None
    source_session: str | None = None
    is_subagent: bool = False
    spawned_by: str | None = None
    forked_from: str | None = None
    continued_from: str | None = None
    # The ids in other threads' headers, in the order met.
    copied_headers: list[str] = field(default_factory=list)
    turn_id: str = ""
    is_inherited: bool = False
    copied_through: str | None = None

    @property
    def family(self) -> str:
        """Returns the thread that began it all, which is the same for a fork as for its parent."""
        return self.copied_headers[-1] if self.copied_headers else self.forked_from or self.thread_id

    @property
    def may_inherit(self) -> bool:
        return bool(self.forked_from or self.copied_headers)

    def see_header(self, header: dict[str, Json]) -> None:
        if (named := as_text(header.get("id"))) not in ("", self.thread_id):
            self.copied_headers.append(named)
            return
        source = as_object(header.get("source"))
        spawn = as_object(dig(source, "subagent", "thread_spawn"))
        self.project = self.project or first_text(header, "cwd") or None
        self.version = self.version or first_text(header, "cli_version") or None
        self.git_branch = self.git_branch or first_text(as_object(header.get("git")), "branch") or None
        self.source_session = self.source_session or first_text(header, "sourceSessionId") or None
        self.is_subagent |= "subagent" in source
        self.spawned_by = self.spawned_by or first_text(header | spawn, "parent_thread_id") or None
        self.forked_from = self.forked_from or first_text(header, "forked_from_id", "forkSessionId") or None
        self.continued_from = self.continued_from or first_text(header, "continuedFromSessionId") or None

    def see_turn(self, turn_id: str) -> None:
        """Tells from the times in their ids whether the turn is older than the thread, and so was inherited."""
        if turn_id:
            self.turn_id = turn_id
            started, born = time_of(turn_id), time_of(self.thread_id)
            self.is_inherited = self.may_inherit and bool(started and born and started < born)

    def parent_links(self) -> tuple[ParentLink, ...]:
        through = self.copied_through
        original = self.forked_from or next(iter(self.copied_headers), None)
        if self.is_subagent or self.spawned_by:
            evidence = "Its header says that it ran as a subagent."
            return (ParentLink("subagent", self.spawned_by or original, evidence, copied_through=through),)
        links = []
        if self.forked_from:
            evidence = "Its header names the thread that it was forked from."
        else:
            evidence = "It starts with another thread's header and history."
        if original:
            links.append(ParentLink("fork", original, evidence, through, through))
        if self.continued_from:
            evidence = "Its header names the thread that it continues."
            links.append(ParentLink("continuation", self.continued_from, evidence))
        return tuple(links)
