"""The steps by which every command that reads the user's folders keeps what it read."""

from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from reread.cli.output import warn
from reread.features.keeping import Verify
from reread.history import History
from reread.model.errors import Cancelled, LibraryDamaged, RereadError
from reread.model.progress import Progress, Report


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


def keep_while_indexing_words(history: History, report: Report) -> None:
    """Makes the copies on a second thread, since neither they nor the search index need the other."""
    is_interrupted, is_search_done = Event(), Event()

    def report_keeping(progress: Progress) -> None:
        if is_interrupted.is_set():
            raise Cancelled
        if is_search_done.is_set():
            report(progress)

    with ThreadPoolExecutor(1, "keeping") as thread:
        keeping = thread.submit(history.keep_copies, report_keeping, Verify.SOME)
        try:
            history.refresh_search(report)
            is_search_done.set()
            wait([keeping])
        except KeyboardInterrupt:
            is_interrupted.set()
            raise
    if keeping.exception():
        # Again, on the one thread that may rebuild the library, and with the failure explained.
        keep_copies(history, report, Verify.SOME)
    elif keeping.result():
        history.refresh(report)
    history.refresh_search(report)


def verify_copies(history: History, report: Report) -> None:
    """Without looking at the originals. A failure is only a warning."""
    try:
        history.verify_copies(report)
    except RereadError as error:
        warn(f"Warning: {error}")


def tell_of_keeping(history: History) -> None:
    """Says once, on standard error, that copies are kept."""
    if (notice := history.keep_rules.notice()) and history.keep_rules.kept_state().names():
        warn(f"{notice}. `reread keep --off` stops that; `reread keep --schedule` also does it daily.")
        history.keep_rules.note_told()
