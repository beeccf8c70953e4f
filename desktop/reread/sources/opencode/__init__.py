"""OpenCode's sessions, in JSON files or SQLite."""
