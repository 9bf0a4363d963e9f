"""Forecast a site's own sensor, from its readings and from the forecast for its grid cell."""
