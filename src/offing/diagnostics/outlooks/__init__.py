"""What people decide on, as functions over the paths of an ensemble."""
