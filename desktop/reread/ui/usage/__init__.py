"""Shows tokens and cost."""
