"""Reads NeverWrite's chats: session folders with an index, and the single files that came before them."""
