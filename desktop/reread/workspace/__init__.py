"""The user's own data, which no rebuild may lose."""
