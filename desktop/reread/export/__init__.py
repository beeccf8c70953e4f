"""Conversations written out as files."""
