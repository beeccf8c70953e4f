"""Brings the library, the kept copies and the search index up to date."""
