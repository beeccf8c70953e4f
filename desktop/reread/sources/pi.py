"""Reads Pi's sessions, each of which is one JSON Lines file."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PureWindowsPath

from reread.files.head import Head
from reread.files.lines import Record
from reread.files.locations import node_at
from reread.files.nodes import DiskNode, Node
from reread.model.branch_rules import branches_by_leaf
from reread.model.conversation import Copy, Metadata, ParentLink
from reread.model.entries import COMMAND, Entry, Json
from reread.model.events import Event, Link, Select
from reread.model.json_values import as_text, dig, first_text
from reread.model.times import parse_time
from reread.model.tree import NodeRole
from reread.model.usage import UsageCall
from reread.sources.base.jsonl import JsonlSource, LineReader
from reread.sources.pi_format.edits import exact_texts
from reread.sources.pi_format.entries import Content, EntryReader, PiRecord
from reread.sources.pi_format.recognition import OPENING_RECORDS, is_entry, is_pis, session_opened_by
from reread.sources.source import ORIGINAL, Resume

_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n(.*?)\n</skill>(?:\n\n(.*))?', re.DOTALL)
_FILE = re.compile(r'<file name="[^"\n]+">(?:\n.*?\n|[^\n]*?(?:\n\[[^\n]*?)*)</file>\n', re.DOTALL)
# The link that entries without a parent hang from.
_START = "<start>"


class _PiResume(Resume):
    def arguments(self, prompt: str = "") -> list[str]:
        # Pi would take it for an option or a file to attach, and not every version knows `--`.
        return super().arguments(f" {prompt}" if prompt.startswith(("-", "@")) else prompt)


class Pi(JsonlSource):
    name = "pi"
    label = "Pi"
    folder_variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    colour = "#b0609e"
    history_files = r"/(?:sessions|--[^/]*--)/[^/]+\.jsonl"
    former_name = "openclaw"
    branch_rule = staticmethod(branches_by_leaf)
    recognises = staticmethod(is_pis)
    is_record = staticmethod(is_entry)
    session_opened_by = staticmethod(session_opened_by)
    exact_texts = staticmethod(exact_texts)

    def usual_folders(self) -> Iterable[Path]:
        home = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
        setting = as_text(dig(DiskNode(str(home / "settings.json")).json(), "sessionDir"))
        chosen = filter(None, (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), setting))
        # A relative folder lies in each project, and so has no one place.
        folders = (folder for name in chosen if (folder := Path(os.path.expanduser(name))).is_absolute())  # noqa: PTH111
        return list(dict.fromkeys([home / "sessions", *folders]))

    def start_command(self, prompt: str) -> list[str]:
        return ["pi", prompt]

    def resume(self, copy: Copy) -> Resume | None:
        """Resumes only a session's own file, since Pi appends to the one that it is given."""
        is_own = copy.rank == ORIGINAL and isinstance(node_at(copy.files[0]), DiskNode)
        return _PiResume("pi", ("--session",), copy.files[0]) if is_own else None

    def new_reader(self, file: Node, plan: Json) -> LineReader:
        opening = islice(Head(file).records(), OPENING_RECORDS)
        header = next((value for value in opening if value.get("type") == "session"), {})
        parent = _id_in(first_text(header, "parentSession", "branchedFrom")) or None
        return _PiReader(
            as_text(header.get("id")) or _id_in(file.name),
            project=as_text(header.get("cwd")) or None,
            parent=parent,
            forked_at=parse_time(header.get("timestamp")) if parent else None,
        )


@dataclass
class PiEntries(EntryReader):
    """Sets the skills and files that Pi puts into a prompt apart from what was typed."""

    def prompt(self, item: PiRecord, content: Content) -> Iterator[Event]:
        if skill := _SKILL.fullmatch(content.text):
            typed = f"/skill:{skill[1]} {skill[3] or ''}".strip()
            yield item.system(COMMAND, typed, content.images)
            yield item.named("skill").system("Skill", skill[2])
            return
        start = 0
        while file := _FILE.match(content.text, start):
            start = file.end()
        if start and (typed := content.text[start:].strip()):
            yield item.prompt(typed, content.images)
            yield item.named("files").system("Attached files", content.text[:start])
        else:
            yield from super().prompt(item, content)


@dataclass(kw_only=True)
class _PiReader(LineReader):
    project: str | None
    parent: str | None
    # Set while a fork's entries are older than the fork itself, and so are copies.
    forked_at: int | None
    copied_through: str | None = None
    entries: PiEntries = field(default_factory=PiEntries)

    def begin(self) -> Iterable[Event]:
        return [Select(self.session_id), Link(_START, None, NodeRole.SEGMENT)]

    def events(self, record: Record) -> Iterator[Event]:
        if record.value.get("type") == "session":
            return
        item = PiRecord.of(record, self.occurrences)
        if as_text(item.value.get("id")):
            named = item.value.get("parentId", "")
            yield Link(item.key, _START if named is None else as_text(named) or None, item.role_in_tree)
        if self.forked_at and item.at and item.at >= self.forked_at:
            self.forked_at = None
        is_copy = bool(self.forked_at and item.at)
        for event in self.entries.events(item):
            if is_copy and isinstance(event, Entry):
                self.copied_through = event.key
            if not (is_copy and isinstance(event, UsageCall)):
                yield event

    def summary(self) -> Iterator[Event]:
        evidence = "Its header names the session that it was forked from."
        link = ParentLink("fork", self.parent, evidence, self.copied_through, self.copied_through)
        links = (link,) if self.parent else ()
        yield Metadata(
            title=self.entries.title,
            opening=self.entries.first_prompt,
            project=self.project,
            parent_links=links,
        )


def _id_in(path: str) -> str:
    """Takes the id from a name such as `<time>_<id>.jsonl`. A Windows path splits at either separator."""
    return PureWindowsPath(path).stem.split("Z_", 1)[-1]
