"""Exports of gds-assistant, a WordPress plugin."""
