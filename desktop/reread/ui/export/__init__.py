"""Exports conversations: the choices, the progress and the warnings."""
