"""A field in, a forecast out: what all models share, then a module for each."""
