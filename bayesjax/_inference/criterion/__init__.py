"""The Bayesian reference criterion, and the estimates that come from it."""
