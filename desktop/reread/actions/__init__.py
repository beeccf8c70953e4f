"""Everything that changes something, each with its inverse."""
