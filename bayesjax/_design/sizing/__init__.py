"""Thresholds and sample sizes: exact, or by simulation if there is a generator."""
