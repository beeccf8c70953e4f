"""The user's drafts, notes, titles, tags, pins and reading positions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
