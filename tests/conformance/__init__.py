"""Runs the real agents against a scripted model, and checks what Reread makes of their files."""
