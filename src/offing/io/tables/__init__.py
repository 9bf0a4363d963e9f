"""Read CSV, text and Excel tables.

`reader` runs the steps in order: find the header, take the rows under it as text, then parse
their dates, positions and measurements.
"""
