"""The library and the workspace seen together."""
