"""Defines the failures that are told to the user as one plain sentence."""

from collections.abc import Iterator
from contextlib import contextmanager


class RereadError(Exception):
    """Its text is a whole sentence that names the cause."""


class Cancelled(RereadError):
    def __init__(self) -> None:
        super().__init__("Cancelled.")


def reason_of(error: BaseException) -> str:
    """Returns the cause alone, without the error number and path that an OSError adds."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


@contextmanager
def file_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RereadError(f"{error.filename or 'A file'} cannot be used: {reason_of(error)}.") from error


class Outdated(RereadError):
    def __init__(self) -> None:
        super().__init__("The conversation changed while it was being read; try again.")


class Busy(RereadError):
    def __init__(self) -> None:
        super().__init__("Another Reread process is indexing, so the library may be out of date.")


class LibraryDamaged(RereadError):
    """The cache cannot be trusted, and is to be rebuilt."""
