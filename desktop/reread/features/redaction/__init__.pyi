from .findings import Finding
from .replacer import Replacer
from .scanner import Scanner, suspect_lines

__all__ = ["Finding", "Replacer", "Scanner", "suspect_lines"]
