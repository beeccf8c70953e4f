"""Failures that are told to the user as one plain sentence."""


class RereadError(Exception):
    """Its text is a whole sentence that names the cause."""


class Cancelled(RereadError):
    def __init__(self) -> None:
        super().__init__("Cancelled.")


def reason_of(error: BaseException) -> str:
    """The cause alone, without the error number and path that an OSError adds."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
