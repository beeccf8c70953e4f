"""Serves the history to agents as a read-only MCP server on standard input and output."""
