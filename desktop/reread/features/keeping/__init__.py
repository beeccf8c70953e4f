"""Keeps compressed copies of the user's conversations, and verifies, restores and forgets them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
