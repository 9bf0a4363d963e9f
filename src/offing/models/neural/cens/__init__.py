"""`cens`: levels of GEDs, each trained on the samples that the levels before it forecast badly.

A level has a value network, which forecasts, and an error network, which predicts the value
network's error. Each forecast comes from the level that predicts the smallest error.
"""
