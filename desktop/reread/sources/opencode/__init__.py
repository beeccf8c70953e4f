"""Reads OpenCode's sessions, in JSON files or in SQLite."""
