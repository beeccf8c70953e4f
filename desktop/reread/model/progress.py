"""Reports how far some long work has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Progress:
    label: str
    done: int
    total: int


Report = Callable[[Progress], None]


def ignore(_progress: Progress) -> None:
    pass
