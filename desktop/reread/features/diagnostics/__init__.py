"""Tells what could not be read or kept, and gathers the report that `reread doctor` prints."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
