"""Readers for each format, and what they share."""
