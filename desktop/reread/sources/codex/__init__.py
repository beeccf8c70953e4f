"""Reads Codex, which calls the JSON Lines file of a session its rollout."""
