"""Power and sample sizes, with no simulation."""
