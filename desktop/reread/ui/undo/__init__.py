"""Actions from the window, and undoing them."""
