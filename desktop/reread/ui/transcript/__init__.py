"""The virtual transcript: only the rows in sight exist."""
