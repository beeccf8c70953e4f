"""Adds, opens and removes the folders that Reread reads."""
