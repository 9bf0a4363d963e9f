"""Neural networks in JAX: their layers and their training. They know nothing of the sea."""
