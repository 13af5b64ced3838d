"""Polynomials that stand in for slower functions."""
