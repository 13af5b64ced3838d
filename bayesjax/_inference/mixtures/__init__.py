"""Marginal likelihoods and posteriors under a mixture prior."""
