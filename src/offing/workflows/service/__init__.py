"""`offing init` and `offing run`: a folder that makes, keeps and verifies a daily forecast."""
