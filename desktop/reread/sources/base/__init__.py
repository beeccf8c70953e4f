"""Does the reading for each kind of storage, so that a source only turns records into events."""
