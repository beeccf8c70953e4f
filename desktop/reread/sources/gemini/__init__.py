"""Reads Gemini CLI's sessions."""
