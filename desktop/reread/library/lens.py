"""What the library takes from a unit, where that is not simply all of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reread.model.conversation import About, Kept
from reread.model.entries import Json, Message, Thinking, ToolCall
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.sources.export import forms
from reread.sources.identity import forgotten_name
from reread.sources.kept import name_of
from reread.sources.registry import source_named


@dataclass(frozen=True, slots=True)
class Lens:
    # Forgotten conversations, each by its `forgotten_name`.
    forgotten: frozenset[str] = frozenset()
    # The rest is for a kept copy.
    only: frozenset[str] | None = None
    overlays: dict[str, Json] = field(default_factory=dict)
    kept: Kept | None = None
    generation: str = ""


class View:
    """A reader's events through a lens."""

    def __init__(self, lens: Lens, scope: str, reader: str) -> None:
        source = source_named(reader)
        self._lens, self._scope = lens, scope
        self._readers = [reader, source.former_name] if source and source.former_name else [reader]
        self.has_left_out = False

    def of(self, events: Iterator[Event]) -> Iterator[Event]:
        return self._filtered(events) if self._lens.forgotten or self._lens.kept else events

    def _filtered(self, events: Iterator[Event]) -> Iterator[Event]:
        lens, name, is_shown = self._lens, "", True
        for event, first_key in _with_first_keys(events):
            if type(event) is Select:
                name = event.native_id
                is_shown = not self._is_forgotten(name, first_key)
                self.has_left_out |= not is_shown
                is_shown &= lens.only is None or name in lens.only
            if type(event) is Checkpoint:
                # A reader's state can hold the words of what was left out, and a kept copy is read in one go.
                yield Checkpoint(None) if self.has_left_out or lens.kept else event
            elif is_shown or type(event) is Restart:
                yield self._overlaid(event, name) if type(event) is About and lens.kept else event

    def _is_forgotten(self, native_id: str, first_key: str) -> bool:
        return any(
            forgotten_name(reader, native_id, first_key, received=bool(self._scope)) in self._lens.forgotten
            # As version 0.1.0 stored it.
            or name_of(self._scope, reader, native_id) in self._lens.forgotten
            for reader in self._readers
        )

    def _overlaid(self, about: About, name: str) -> About:
        known = forms.about(self._lens.overlays[name]) if name in self._lens.overlays else about
        return replace(
            about,
            title=known.title or about.title,
            project=known.project,
            repository=known.repository or about.repository,
            aliases=known.aliases,
            ties=about.ties or (() if about.first_parent or about.foreign_id else known.ties),
            state=known.state,
            kept=self._lens.kept,
            generation=self._lens.generation,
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
