"""Untrusted text turned into documents, a slice at a time."""
