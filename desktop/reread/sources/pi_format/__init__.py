"""Reads the line format that Pi defined, and that OpenClaw writes too."""
