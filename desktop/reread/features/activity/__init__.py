"""Applies, records, undoes and recovers actions. Other features define their actions with these names."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
