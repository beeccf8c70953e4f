"""The process that writes one export."""

import time

from reread.history import History
from reread.model.errors import Cancelled, RereadError
from reread.model.progress import Progress
from reread.reading.places import Places
from reread.ui.background.process import Pipe

_REPORT_SECONDS = 0.1


def export(pipe: Pipe, places: Places, ids: list[str], out: str) -> None:
    """Sends progress, and then the file or a sentence that says why not. Any message cancels it."""
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if pipe.poll():
            raise Cancelled
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            pipe.send(progress)

    try:
        with History(places) as history:
            history.finish_reading(ids, report)
            pipe.send(history.export(lambda shelf: [shelf.find(name) for name in ids], out, report))
    except RereadError as error:
        pipe.send(str(error))
