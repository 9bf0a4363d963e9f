"""Scripts that derive the tables which ship in `offing/models/priors`."""
