"""The process that writes one export, or finds what it would redact."""

import time

from reread.export.options import Options
from reread.history import History
from reread.model.conversation import Conversation
from reread.model.errors import Cancelled, RereadError
from reread.model.progress import Progress
from reread.reading.error_log import log_error
from reread.reading.places import Places
from reread.reading.shelf import Shelf
from reread.ui.background.process import Pipe

_REPORT_SECONDS = 0.1


def export(pipe: Pipe, places: Places, ids: list[str], options: Options, out: str | None) -> None:
    """Sends progress, and then the outcome, the findings for no `out`, or a sentence. Any message cancels it."""
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if pipe.poll():
            raise Cancelled
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            pipe.send(progress)

    def choose(shelf: Shelf) -> list[Conversation]:
        return [shelf.find(name) for name in ids]

    try:
        with History(places) as history:
            history.finish_reading(ids, report)
            pipe.send(
                history.findings(choose, options, report)
                if out is None
                else history.export(choose, out, report, options)
            )
    except RereadError as error:
        pipe.send(str(error))
    except Exception as error:
        pipe.send(log_error(places, error))
