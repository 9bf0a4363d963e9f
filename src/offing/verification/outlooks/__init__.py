"""Scores of the outlooks, each beside the best of its free baselines."""
