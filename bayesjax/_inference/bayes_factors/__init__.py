"""Bayes factors, and how they depend on the prior."""
