"""The posterior of the parameter: its quantiles, and its use as a prior."""
