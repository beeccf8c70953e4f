from .destination import suggested_name, written_atomically
from .exporter import Exporter
from .options import PARTS, PATTERNS, SUFFIXES, WORDS, Options, Outcome

__all__ = [
    "PARTS",
    "PATTERNS",
    "SUFFIXES",
    "WORDS",
    "Exporter",
    "Options",
    "Outcome",
    "suggested_name",
    "written_atomically",
]
