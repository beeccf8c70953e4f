"""Searching everything, and finding in one conversation."""
