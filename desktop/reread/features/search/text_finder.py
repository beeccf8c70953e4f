"""Finds a substring in one whole conversation, a few pages at a time."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate, islice
from unicodedata import normalize

from reread.conversations.transcript import Transcript
from reread.features.search.parts import NOTE, MatchPosition, matches_in, parts_of
from reread.model.entries import Entry

_PAGES_PER_STEP = 24


class TextFinder:
    """Counts a text's matches in each entry. It keeps no matches, since a single letter can have millions."""

    def __init__(self, transcript: Transcript, text: str, earlier: "TextFinder | None" = None) -> None:
        """Reuses the counts of `earlier`, if that is the same search from before the conversation grew."""
        self.transcript, self.text = transcript, text
        forms = dict.fromkeys((text, normalize("NFC", text), normalize("NFD", text)))
        self.pattern = re.compile("|".join(map(re.escape, forms)), re.IGNORECASE)
        # Counts by page version and position.
        self._known: dict[int, dict[int, int]] = earlier._known if earlier and earlier.text == text else {}
        self._notes: dict[int, str] = defaultdict(str)
        for note in transcript.notes:
            self._notes[max(transcript.outline.position_after(note.after_key), 0)] += note.text + "\n"
        self._reached = 0
        # The entries with a match, and how many matches come before each. Replaced whole, for other threads.
        self._tally: tuple[list[int], list[int]] = ([], [0])

    @property
    def count(self) -> int:
        return self._tally[1][-1]

    @property
    def positions(self) -> list[int]:
        return self._tally[0]

    @property
    def is_finished(self) -> bool:
        return self._reached >= len(self.transcript.outline)

    def step(self) -> None:
        """Counts the matches in the next few pages."""
        pages, reached, budget = self.transcript.pages, self._reached, _PAGES_PER_STEP
        counts: dict[int, int] = {}
        while budget and reached < len(self.transcript.outline):
            span, version = pages.span_at(reached), pages.version_at(reached)
            if version not in self._known:
                budget -= 1
                matches = (
                    (at, sum(map(self._count, self._parts(entry).values())))
                    for at, entry in pages.entries(span)
                )
                self._known[version] = {at: count for at, count in matches if count}
            counts |= self._known[version]
            reached = span.stop
        for at, text in self._notes.items():
            if self._reached <= at < reached and (count := self._count(text)):
                counts[at] = counts.get(at, 0) + count
        positions, before = self._tally
        added = sorted(counts)
        self._tally = (
            positions + added,
            before[:-1] + list(accumulate(map(counts.__getitem__, added), initial=before[-1])),
        )
        self._reached = reached

    def first_from(self, position: int) -> int | None:
        """Returns the number, from 0, of the first match at or after the entry at this position."""
        positions, before = self._tally
        index = bisect_left(positions, position)
        return before[index] if index < len(positions) else None

    def spot(self, number: int) -> MatchPosition:
        """Locates the match with this number."""
        positions, before = self._tally
        index = bisect_right(before, number) - 1
        position, skipped = positions[index], number - before[index]
        parts = self._parts(self.transcript.entry(position)) | {NOTE: self._notes.get(position, "")}
        spots = (
            MatchPosition(position, name, m.start())
            for name, text in parts.items()
            for m in matches_in(text, self.pattern)
        )
        return next(islice(spots, skipped, None), MatchPosition(position, "text", 0))

    def _parts(self, entry: Entry) -> dict[str, str]:
        return parts_of(self.transcript.uncut(entry))

    def _count(self, text: str) -> int:
        if text.isascii() and self.text.isascii():
            return text.lower().count(self.text.lower())
        return sum(1 for _ in matches_in(text, self.pattern))
