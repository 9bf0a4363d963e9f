"""Read past weather and weather forecasts, as they come, into daily means over a region."""
