"""Find an input's files, and open them."""
