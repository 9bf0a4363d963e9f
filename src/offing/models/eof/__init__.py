"""Empirical orthogonal functions, and `eof-ann`, the model that forecasts their components."""
