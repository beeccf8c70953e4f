"""Filters out forgotten conversations and applies kept-copy metadata."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reread.files.kept.format import name_of
from reread.model.conversation import Kept, Metadata
from reread.model.entries import Json, Message, Thinking, ToolCall
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.sources.export import forms
from reread.sources.identity import forgotten_name
from reread.sources.registry import source_named


@dataclass(frozen=True, slots=True)
class IngestOptions:
    # Forgotten conversations, each by its `forgotten_name`.
    forgotten: frozenset[str] = frozenset()
    # The rest is for a kept copy.
    only: frozenset[str] | None = None
    overlays: dict[str, Json] = field(default_factory=dict)
    kept: Kept | None = None
    generation: str = ""


class EventFilter:
    """Applies `IngestOptions` to a reader's events."""

    def __init__(self, options: IngestOptions, scope: str, reader: str) -> None:
        source = source_named(reader)
        self._options, self._scope = options, scope
        self._readers = [reader, source.former_name] if source and source.former_name else [reader]
        self.has_left_out = False

    def apply(self, events: Iterator[Event]) -> Iterator[Event]:
        return self._filtered(events) if self._options.forgotten or self._options.kept else events

    def _filtered(self, events: Iterator[Event]) -> Iterator[Event]:
        options, name, is_shown = self._options, "", True
        for event, first_key in _with_first_keys(events):
            if type(event) is Select:
                name = event.native_id
                is_shown = not self._is_forgotten(name, first_key)
                self.has_left_out |= not is_shown
                is_shown &= options.only is None or name in options.only
            if type(event) is Checkpoint:
                # A reader's state can hold the words of what was left out, and a kept copy is read in one go.
                yield Checkpoint(None) if self.has_left_out or options.kept else event
            elif is_shown or type(event) is Restart:
                yield (self._overlaid(event, name) if type(event) is Metadata and options.kept else event)

    def _is_forgotten(self, native_id: str, first_key: str) -> bool:
        return any(
            forgotten_name(reader, native_id, first_key, received=bool(self._scope))
            in self._options.forgotten
            # As version 0.1.0 stored it.
            or name_of(self._scope, reader, native_id) in self._options.forgotten
            for reader in self._readers
        )

    def _overlaid(self, metadata: Metadata, name: str) -> Metadata:
        known = forms.metadata(self._options.overlays[name]) if name in self._options.overlays else metadata
        return replace(
            metadata,
            title=known.title or metadata.title,
            project=known.project,
            repository=known.repository or metadata.repository,
            aliases=known.aliases,
            parent_links=metadata.parent_links
            or (() if metadata.first_parent or metadata.foreign_id else known.parent_links),
            state=known.state,
            kept=self._options.kept,
            generation=self._options.generation,
        )


def _with_first_keys(events: Iterator[Event]) -> Iterator[tuple[Event, str]]:
    """Holds each `Select` back until it can be given with the key of its conversation's first entry."""
    first_keys: dict[str, str] = {}
    held: list[Event] = []
    name = ""
    try:
        for event in events:
            if isinstance(event, (Select, Checkpoint, Restart)):
                yield from ((each, "") for each in held)
                held, name = [], event.native_id if type(event) is Select else name
            elif held and isinstance(event, (Message, Thinking, ToolCall)):
                first_keys[name] = event.key
                yield from ((each, event.key) for each in held)
                held = []
            if held or (type(event) is Select and name not in first_keys):
                held.append(event)
            else:
                yield event, first_keys.get(name, "")
    except Exception:
        yield from ((each, "") for each in held)
        raise
    yield from ((each, "") for each in held)
