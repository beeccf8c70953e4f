"""The page that shows one conversation, and the panels about it."""
