"""Finds secrets and personal data in JSON values, and replaces them with placeholders."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
