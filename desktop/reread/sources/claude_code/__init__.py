"""Claude Code: one JSON Lines file for each session and subagent."""
