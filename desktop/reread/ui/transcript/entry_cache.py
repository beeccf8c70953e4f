"""Holds the entries that are near the view, and loads others off the UI thread, a library page at a time."""

from collections import OrderedDict
from collections.abc import Callable

from reread.conversations.transcript import Transcript
from reread.model.entries import Entry
from reread.ui.tasks import Tasks

_MOST_PAGES = 48


class EntryCache:
    def __init__(self, transcript: Transcript, tasks: Tasks, arrived: Callable[[], None]) -> None:
        self._transcript, self._tasks, self._arrived = transcript, tasks, arrived
        self._pages: OrderedDict[int, list[Entry]] = OrderedDict()
        self._requested: set[int] = set()

    def get(self, position: int) -> Entry | None:
        """Gives the entry, or starts loading it and gives None. `arrived` is called when it is there."""
        span = self._transcript.pages.span_at(position)
        if page := self._pages.get(span.start):
            self._pages.move_to_end(span.start)
            return page[position - span.start]
        self.prefetch(position)
        return None

    async def fetch(self, position: int) -> Entry:
        span = self._transcript.pages.span_at(position)
        if span.start not in self._pages:
            await self._load([span])
        return self._pages[span.start][position - span.start]

    def prefetch(self, *positions: int) -> None:
        """Starts loading these entries in one job, so that the view is laid out once."""
        transcript = self._transcript
        spans = {transcript.pages.span_at(at) for at in positions if 0 <= at < len(transcript.outline)}
        known = self._pages.keys() | self._requested
        missing = [span for span in spans if span.start not in known]
        if missing:
            self._requested.update(span.start for span in missing)
            self._tasks.start(self._load(missing))

    def load_now(self, positions: list[int]) -> None:
        """Loads on the calling thread, which is safe only before the cache is handed to the view."""
        for position in positions:
            span = self._transcript.pages.span_at(position)
            if span.start not in self._pages:
                self._pages[span.start] = self._transcript.load(span)

    async def _load(self, spans: list[range]) -> None:
        loaded = await self._tasks.read(lambda: {span.start: self._transcript.load(span) for span in spans})
        self._pages.update(loaded)
        self._requested.difference_update(loaded)
        while len(self._pages) > _MOST_PAGES:
            self._pages.popitem(last=False)
        self._arrived()
