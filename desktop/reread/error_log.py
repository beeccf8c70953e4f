"""Writes unexpected errors to a small rotating log file."""

import logging
import traceback
from contextlib import closing, suppress
from logging.handlers import RotatingFileHandler

from reread import __version__
from reread.places import Places

_BYTES, _EARLIER_FILES = 256 << 10, 2


def log_error(places: Places, error: BaseException) -> str:
    """Appends the error's traceback to the log, and gives the sentence that tells the user of it."""
    record = logging.makeLogRecord(
        {"msg": f"Reread {__version__}\n{''.join(traceback.format_exception(error))}"}
    )
    with suppress(OSError):
        places.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(
        RotatingFileHandler(places.log, "a", _BYTES, _EARLIER_FILES, "utf-8", delay=True, errors="replace")
    ) as log:
        log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.handle(record)
    return f"Reread met an unexpected {type(error).__name__}; the details are in {places.log}"
