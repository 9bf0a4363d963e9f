"""The neural networks, and the three models of the CENS paper that use them."""
