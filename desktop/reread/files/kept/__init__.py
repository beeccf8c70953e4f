"""The on-disk format of kept copies, and reading them."""
