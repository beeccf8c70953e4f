"""Reads folders, archives, kept copies, JSON and SQLite, and writes files atomically. It knows no agent."""
