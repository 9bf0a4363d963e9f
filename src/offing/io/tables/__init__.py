"""Read CSV, text and Excel tables."""
