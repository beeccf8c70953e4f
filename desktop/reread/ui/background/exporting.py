"""The process that writes one export, or finds what it would redact."""

import time
from multiprocessing.connection import Connection

from reread.conversations.snapshot import Snapshot
from reread.error_log import log_error
from reread.features.export import Options
from reread.history import History
from reread.model.conversation import Conversation
from reread.model.errors import Cancelled, RereadError
from reread.model.progress import Progress
from reread.places import Places

_REPORT_SECONDS = 0.1


def export(pipe: Connection, places: Places, ids: list[str], options: Options, out: str | None) -> None:
    """Sends progress, and then the outcome, the findings for no `out`, or a sentence. Any message cancels it."""
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if pipe.poll():
            raise Cancelled
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            pipe.send(progress)

    def choose(snapshot: Snapshot) -> list[Conversation]:
        return [snapshot.find(name) for name in ids]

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
