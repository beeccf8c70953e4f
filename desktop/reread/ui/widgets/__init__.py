"""General widgets and drawing helpers, which know nothing of conversations."""
