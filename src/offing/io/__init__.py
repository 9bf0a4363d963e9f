"""Read files, tables and arrays into validated data, and write results."""
