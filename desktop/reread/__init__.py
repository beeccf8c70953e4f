"""Reread. `__version__` is the only public Python name; scripts use the command line."""

__version__ = "0.1.0"
