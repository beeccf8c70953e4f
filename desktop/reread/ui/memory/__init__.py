"""The Memory panel, and Remember this."""
