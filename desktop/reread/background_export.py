"""The process that writes one export, or finds what it would redact."""

import time
from multiprocessing.connection import Connection

from reread.error_log import log_error
from reread.features.export import Options
from reread.history import History
from reread.model.errors import Cancelled, RereadError
from reread.model.progress import Progress
from reread.places import Places
from reread.sync import Stage

_REPORT_SECONDS = 0.1


def export(pipe: Connection, places: Places, ids: list[str], options: Options, out: str | None) -> None:
    """Sends progress, and then the outcome, the findings if `out` is None, or why it failed. A message cancels it."""
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if pipe.poll():
            raise Cancelled
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            pipe.send(progress)

    def run(history: History) -> object:
        snapshot = history.conversations.named(*ids)
        exporter = history.exports.of(snapshot, [*map(snapshot.find, ids)], options, report)
        return exporter.findings() if out is None else exporter.write(out)

    try:
        with History(places) as history:
            # None may be exported while it is only partly read.
            families = history.sync.consistently(lambda: history.conversations.named(*ids)).conversations
            if not all(conversation.copy.complete for conversation in families):
                history.sync.run(Stage.READ, report)
            pipe.send(history.sync.consistently(lambda: run(history)))
    except RereadError as error:
        pipe.send(str(error))
    except Exception as error:
        pipe.send(log_error(places, error))
