"""Compacts NeverWrite's sessions. No other code writes to its files."""
