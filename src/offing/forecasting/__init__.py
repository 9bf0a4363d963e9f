"""A fitted model with its preprocessing, weather correction and uncertainty."""
