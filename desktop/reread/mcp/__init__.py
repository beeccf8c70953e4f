"""The front end for agents: a read-only MCP server on standard input and output."""
