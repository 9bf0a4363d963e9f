"""Write results atomically, and never over the user's files."""
