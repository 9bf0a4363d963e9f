"""`local`: a ridge regression for each cell, on its own and its surroundings' recent past."""
