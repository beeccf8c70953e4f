"""What the command line asks of the window."""

from dataclasses import dataclass
from pathlib import Path

from reread.reading.places import Places


@dataclass(frozen=True, slots=True)
class Launch:
    places: Places
    paths: tuple[str, ...] = ()
    conversation: str | None = None
    screenshot: Path | None = None
    theme: str | None = None
