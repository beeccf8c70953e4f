"""The panels at the side of the transcript."""
