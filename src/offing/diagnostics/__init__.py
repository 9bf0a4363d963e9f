"""What is in a field or a forecast: currents, eddies, the Kuroshio's path and heatwaves."""
