"""Turn a stored variable into daily maps on a regular grid, in standard units."""
