"""Reads ChatGPT's data export."""
