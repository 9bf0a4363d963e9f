"""How far a forecast may be off, the same way for every model."""
