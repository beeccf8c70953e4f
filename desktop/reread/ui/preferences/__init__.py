"""The Preferences dialog, a page to a module."""
