"""NeverWrite's chat history: session folders with an index, and the single files that came before them."""
