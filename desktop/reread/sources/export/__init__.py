"""Writes Reread's own JSON exports, and reads them back."""
