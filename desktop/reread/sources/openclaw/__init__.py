"""Reads OpenClaw's transcripts, in JSON Lines files or in SQLite, and chains them across resets."""
