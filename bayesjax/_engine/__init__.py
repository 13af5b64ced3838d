"""Floor 1: runs a function of one row over a batch, in float64. It knows no statistics."""
