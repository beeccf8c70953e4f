"""Compaction, and what takes up room."""
