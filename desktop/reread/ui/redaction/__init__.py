"""Reviews what an export would redact, and edits the user's own words and patterns."""
