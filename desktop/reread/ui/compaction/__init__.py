"""Compacts transcripts, and shows what takes up room."""
