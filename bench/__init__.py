"""Benchmarks on the real records in ../shared. Run them with `make bench`."""
