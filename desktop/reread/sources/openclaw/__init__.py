"""OpenClaw: transcripts in JSON Lines files or in SQLite, chained across resets."""
