"""Turns untrusted text into Qt documents, a slice at a time."""
