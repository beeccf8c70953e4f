"""Searches every conversation, and finds text in the open one."""
