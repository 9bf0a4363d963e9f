"""Forecasts and truth in, scores out."""
