"""The few pages of entries that are near the view, loaded off the UI thread."""

from collections import OrderedDict
from collections.abc import Callable

from reread.model.entries import Entry
from reread.reading.transcript import Transcript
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
        if span.start not in self._requested:
            self._requested.add(span.start)
            self._tasks.start(self._load(span))
        return None

    async def fetch(self, position: int) -> Entry:
        span = self._transcript.pages.span_at(position)
        if span.start not in self._pages:
            await self._load(span)
        return self._pages[span.start][position - span.start]

    def prefetch(self, position: int) -> None:
        if 0 <= position < len(self._transcript.outline):
            self.get(position)

    def warm(self, positions: list[int]) -> None:
        """Loads on the calling thread. For use before the cache is handed to the view."""
        for position in positions:
            span = self._transcript.pages.span_at(position)
            if span.start not in self._pages:
                self._pages[span.start] = self._transcript.load(span)

    async def _load(self, span: range) -> None:
        self._pages[span.start] = await self._tasks.read(lambda: self._transcript.load(span))
        self._requested.discard(span.start)
        while len(self._pages) > _MOST_PAGES:
            self._pages.popitem(last=False)
        self._arrived()
