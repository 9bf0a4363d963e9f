"""Quality control: remove flagged values, spikes and false zeros."""
