"""Finds Codex's rollouts. Each is a unit; of several for one thread, the library shows the newest."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.head import Head
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node
from reread.model.branches_by_leaf import branches_by_leaf
from reread.model.changes import ExactTexts, FileChange
from reread.model.conversation import Copy
from reread.model.entries import Json, RawRef, ToolCall
from reread.model.errors import reason_of
from reread.model.events import Event
from reread.model.json_values import as_object, as_text
from reread.model.tree import BranchRule
from reread.sources.codex import edits, layout
from reread.sources.resuming import Resume
from reread.sources.source import Listing, Source, Unit

_SKIP_BYTES = 1 << 20


class Codex(Source):
    name = "codex"
    label = "Codex"
    folder_variables = ("CODEX_HOME",)
    colour = "#2f9e83"
    writes_lines = True
    history_files = r"/rollout-[^/]+\.jsonl(?:\.zst)?"

    @property
    def branch_rule(self) -> BranchRule:
        return branches_by_leaf

    def usual_folders(self) -> Iterable[Path]:
        home = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
        return [home / layout.SESSIONS, home / layout.ARCHIVE]

    def recognises(self, head: Head) -> bool:
        return not head.file.name.endswith(".tmp") and layout.opening_of(head) is not None

    def units(self, listing: Listing) -> Iterable[Unit]:
        files = listing.files_of(self)
        if not files:
            return
        twins = {file.name + layout.PACKED_SUFFIX for file in files}
        index, titles = layout.titles_file(listing.folder), {}
        if index:
            titles = _learn(listing, index, "titles", partial(layout.read_titles, index))
        for file in files:
            if file.name not in twins and (opening := _opening(listing, file)):
                title = titles.get(opening["id"]) or None
                yield self._unit(listing, file, opening, title, index if title else None)

    def session_opened_by(self, record: dict[str, Json]) -> str:
        return (
            as_text(as_object(record.get("payload")).get("id"))
            if record.get("type") == "session_meta"
            else ""
        )

    def resume(self, copy: Copy) -> Resume:
        return Resume("codex", ("resume",), copy.native_id)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        from reread.sources.codex.reader import read_rollout

        return read_rollout(node_at(unit.files[0]), unit.plan, checkpoint)

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        return edits.exact_texts(change, records)

    def raw_record(self, ref: RawRef) -> bytes:
        file = node_at(ref.location)
        if not layout.is_packed(file):
            return super().raw_record(ref)
        with layout.open_lines(file) as stream:
            for done in range(0, ref.start, _SKIP_BYTES):
                stream.read(min(_SKIP_BYTES, ref.start - done))
            return stream.read(ref.length)

    def _unit(
        self, listing: Listing, file: Node, opening: dict[str, Json], title: str | None, index: Node | None
    ) -> Unit:
        # `bases` are the other rollouts that it builds on, in the order in which they are read: for each its
        # location, where the shared part ends, and whether it is of the same thread.
        plan: dict[str, Json] = {"id": opening["id"], "title": title, "bases": [], "missing": None}
        files, size = [file.location], file.stat.size
        while opening.get("base"):
            base = layout.find_rollout(opening["base"], listing.folder)
            if base is None or base.location in files:
                plan["missing"] = opening["base"]
                break
            end, opening = opening["base_end"], _opening(listing, base)
            plan["bases"].insert(0, [base.location, end, opening.get("id") == plan["id"]])
            files.append(base.location)
            size += end or 0
        return Unit(
            source=self.name,
            key=file.location,
            files=(*files, index.location) if index else tuple(files),
            fingerprint=f"{file.stat.stamp}:{xxh3_64_hexdigest(orjson.dumps(plan))}",
            modified=file.stat.modified,
            size=size,
            plan=plan,
        )


def _opening(listing: Listing, file: Node) -> dict[str, Json]:
    return _learn(listing, file, "opening", lambda: layout.opening_of(Head(file)))


def _learn(listing: Listing, file: Node, name: str, compute: Callable[[], Json]) -> dict[str, Json]:
    try:
        return listing.remember(file, f"codex-{name}", compute) or {}
    except READ_ERRORS as error:
        listing.report(file, reason_of(error))
        return {}
