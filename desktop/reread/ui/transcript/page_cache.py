"""The few pages of entries that are near the view, loaded off the UI thread."""

from collections import OrderedDict
from collections.abc import Callable

from reread.conversations.transcript import Transcript
from reread.model.entries import Entry
from reread.ui.tasks import Tasks

_MOST_PAGES = 48


class PageCache:
    def __init__(self, transcript: Transcript, tasks: Tasks, arrived: Callable[[], None]) -> None:
        self._transcript, self._tasks, self._arrived = transcript, tasks, arrived
        self._pages: OrderedDict[int, list[Entry]] = OrderedDict()
        self._requested: set[int] = set()

    def get(self, position: int) -> Entry | None:
        """None until the page has arrived."""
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
        """Their pages arrive together, so that the view is laid out once."""
        transcript = self._transcript
        spans = {transcript.pages.span_at(at) for at in positions if 0 <= at < len(transcript.outline)}
        missing = [
            span for span in spans if span.start not in self._pages and span.start not in self._requested
        ]
        if missing:
            self._requested.update(span.start for span in missing)
            self._tasks.start(self._load(missing))

    def warm(self, positions: list[int]) -> None:
        """Loads on the calling thread. For use before the cache is handed to the view."""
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
