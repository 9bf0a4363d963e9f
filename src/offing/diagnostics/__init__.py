"""Currents, eddies, the Kuroshio's path and heatwaves, derived from a field or a forecast."""
