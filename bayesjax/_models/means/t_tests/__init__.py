"""t-tests, whose parameter δ is an effect in standard deviations."""
