"""Edits what the user leaves on a conversation: drafts, notes, titles, tags, pins and hiding."""
