"""The sidebar and the list of conversations."""
