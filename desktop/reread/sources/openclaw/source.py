"""The OpenClaw source: one unit for each conversation, however many files and rows hold it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.head import Head
from reread.files.locations import node_at
from reread.files.nodes import Node
from reread.model.branches_by_leaf import branches_by_leaf
from reread.model.changes import ExactTexts, FileChange
from reread.model.conversation import Copy
from reread.model.entries import Json, RawRef, ToolCall
from reread.model.events import Event
from reread.model.json_values import as_text
from reread.model.tree import BranchRule
from reread.sources.growing import as_json
from reread.sources.openclaw import names
from reread.sources.openclaw.chains import Chain, link_chains
from reread.sources.openclaw.cursors import read_raw
from reread.sources.openclaw.discovery import Agent, agents_at, describe
from reread.sources.openclaw.segments import Segment
from reread.sources.pi_format.edits import exact_texts
from reread.sources.pi_format.owner import is_pi_folder
from reread.sources.resuming import Resume
from reread.sources.source import Listing, Source, Unit
from reread.sources.unknown import unknown_type

_STATE_FOLDERS = (".openclaw", ".clawdbot", ".moltbot", ".moldbot")


class OpenClaw(Source):
    name = "openclaw"
    label = "OpenClaw"
    folder_variables = ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "CLAWDBOT_STATE_DIR")
    colour = "#d6455d"
    writes_lines = True
    history_files = r"/sessions/[^/.]+\.jsonl"
    spans_files = True

    @property
    def branch_rule(self) -> BranchRule:
        return branches_by_leaf

    def usual_folders(self) -> Iterable[Path]:
        """Only the parts with history: a state folder also holds workspaces, media and a browser."""
        home = Path(os.environ.get("OPENCLAW_HOME") or "~").expanduser()
        overrides = filter(None, map(os.environ.get, ("OPENCLAW_STATE_DIR", "CLAWDBOT_STATE_DIR")))
        states = [Path(path).expanduser() for path in overrides]
        states += [*(home / name for name in _STATE_FOLDERS), *sorted(home.glob(".openclaw-*"))]
        folders = (state / part for state in states for part in ("agents", names.SESSIONS_FOLDER))
        return list(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))

    def recognises(self, head: Head) -> bool:
        return not is_pi_folder(head.file.parent.name) and describe(head) is not None

    def units(self, listing: Listing) -> Iterable[Unit]:
        """Every conversation with a file in this folder, together with its parts in the agent's others."""
        children = listing.children
        if imported := children.get(names.IMPORTED_FOLDER):
            listing.claim(imported)
        recognised = listing.files_of(self)
        if not recognised:
            return []
        here = {node.location for node in children.values()}
        agents = list(agents_at(listing, recognised))
        for rows in (
            rows for agent in agents for location, rows in agent.unknown_rows.items() if location in here
        ):
            for table, count in rows.items():
                listing.count_unknown(self, unknown_type(table, count))
        units = [
            self._unit(agent, chain)
            for agent in agents
            for chain in link_chains(agent.evidence, listing.links)
        ]
        units = [unit for unit in units if not here.isdisjoint(unit.files)]
        # Claimed, so that the scan does not list these conversations again from their other folder.
        for location in {location for unit in units for location in unit.files} - here:
            if not location.endswith(names.DATABASE):
                listing.claim(node_at(location))
        return units

    def stands_for_folder(self, file: Node) -> bool:
        return file.name == names.INDEX

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        from reread.sources.openclaw.reader import read_chain

        segments = [Segment(**fields) for fields in unit.plan["segments"]]
        return read_chain(Chain(**unit.plan | {"segments": segments}), checkpoint)

    def session_opened_by(self, record: dict[str, Json]) -> str:
        return as_text(record.get("id")) if record.get("type") == "session" else ""

    def resume(self, copy: Copy) -> Resume | None:
        key = next((name for name in copy.names if name.startswith("agent:")), None)
        return Resume("openclaw", ("tui", "--session"), key, "--message") if key else None

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        return exact_texts(call, change, records)

    def raw_record(self, ref: RawRef) -> bytes:
        return read_raw(ref) if ref.part else super().raw_record(ref)

    def _unit(self, agent: Agent, chain: Chain) -> Unit:
        plan = as_json(chain)
        files = [segment.location for segment in reversed(chain.segments)]
        files += [file for segment in chain.segments for file in agent.other_files.get(segment.id, ())]
        return Unit(
            source=self.name,
            key=f"{agent.evidence.location}|{chain.name}",
            files=tuple(dict.fromkeys(files)),
            fingerprint=xxh3_64_hexdigest(orjson.dumps([plan, files])),
            modified=max(segment.modified for segment in chain.segments),
            size=sum(segment.size for segment in chain.segments),
            plan=plan,
        )
