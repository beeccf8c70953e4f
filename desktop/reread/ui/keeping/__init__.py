"""Explains kept copies, restores and forgets them, and sets what is kept."""
