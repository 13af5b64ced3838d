"""Weibull lifetimes, whose shape is unknown."""
