"""`cens`: levels of GEDs, each trained on the samples that the levels before it found hard.

A level is a value network and an error network. Each forecast comes from the level that expects
the least error.
"""
