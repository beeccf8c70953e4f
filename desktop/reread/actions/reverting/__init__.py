"""Taking back the file changes of tool calls."""
