"""Reads Claude Code, which writes one JSON Lines file for each session and subagent."""
