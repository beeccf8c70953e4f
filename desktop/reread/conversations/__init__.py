"""Lists, finds and opens conversations, joining the library with the workspace."""
