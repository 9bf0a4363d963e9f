"""Eddies: closed contours of sea level, and their tracks from day to day."""
