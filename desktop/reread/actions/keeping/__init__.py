"""Keeping copies of the user's conversations, restoring them, and forgetting them."""
