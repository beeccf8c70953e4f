"""Lists an agent's edits to files, and undoes them."""
