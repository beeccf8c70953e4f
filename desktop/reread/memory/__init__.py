"""Knowledge and experience: decay, the intent of a question, and recall."""
