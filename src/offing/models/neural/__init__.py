"""The neural models of the CENS paper."""
