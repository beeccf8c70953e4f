"""Holds data and rules. Nothing here touches a file."""
