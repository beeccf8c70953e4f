"""Reread's own JSON exports, read back."""
