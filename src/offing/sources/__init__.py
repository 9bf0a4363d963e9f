"""Other providers' files, besides the sea itself."""
