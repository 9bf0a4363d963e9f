"""What all models share: the data that they are given, and how they are called."""
