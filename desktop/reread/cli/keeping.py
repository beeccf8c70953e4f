"""The step by which every command that reads the user's folders keeps what it read."""

from reread.cli.output import warn
from reread.history import History
from reread.library.packing import LibraryDamaged
from reread.model.errors import Cancelled, RereadError
from reread.model.progress import Report
from reread.reading.keep_rules import Verify


def keep_copies(
    history: History, report: Report, verify: Verify = Verify.NONE, patience: float | None = None
) -> None:
    """A failure is only a warning, since the command has its own work to do."""
    try:
        has_news = history.keep_copies(report, verify, patience)
    except Cancelled:
        raise
    except LibraryDamaged:
        history.erase_library()
        history.refresh(report)
        has_news = history.keep_copies(report, verify, patience)
    except RereadError as error:
        warn(f"Warning: {error}")
        has_news = False
    if has_news:
        history.refresh(report)


def tell_of_keeping(history: History) -> None:
    """Says once, on standard error, that copies are kept."""
    if (notice := history.keep_rules.notice()) and history.keep_rules.keepsakes().names():
        warn(f"{notice}. `reread keep --off` stops that; `reread keep --schedule` also does it daily.")
        history.keep_rules.note_told()
