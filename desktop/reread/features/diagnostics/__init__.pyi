from .diagnostics import Diagnostics
from .report import as_text

__all__ = ["Diagnostics", "as_text"]
