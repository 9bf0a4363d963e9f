"""Drifters carried by geostrophic currents."""
