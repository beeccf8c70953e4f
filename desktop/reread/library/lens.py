"""What the library takes from a unit, where that is not simply all of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reread.model.conversation import About, Kept
from reread.model.entries import Json
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.sources.export import forms
from reread.sources.kept import name_of
from reread.sources.registry import source_named


@dataclass(frozen=True, slots=True)
class Lens:
    # Forgotten conversations, each by the `name_of` its scope, reader and native id.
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
        for event in events:
            if type(event) is Select:
                name = event.native_id
                is_shown = lens.forgotten.isdisjoint(
                    name_of(self._scope, each, name) for each in self._readers
                )
                self.has_left_out |= not is_shown
                is_shown &= lens.only is None or name in lens.only
            if type(event) is Checkpoint:
                # A reader's state can hold the words of what was left out, and a kept copy is read in one go.
                yield Checkpoint(None) if self.has_left_out or lens.kept else event
            elif is_shown or type(event) is Restart:
                yield self._overlaid(event, name) if type(event) is About and lens.kept else event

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
