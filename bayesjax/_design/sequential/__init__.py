"""Studies that look at their data as they arrive."""
