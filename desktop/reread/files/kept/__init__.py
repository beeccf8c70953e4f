"""Reads and writes the on-disk format of kept copies."""
