"""The only code that writes to NeverWrite's files."""
