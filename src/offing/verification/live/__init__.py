"""Scores of forecasts that were really issued, against what was observed later."""
