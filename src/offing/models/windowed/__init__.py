"""Models that read one window of a cell's past at a time, with the same weights for all cells."""
