"""The Model protocol, the registry, and the built-in models."""
