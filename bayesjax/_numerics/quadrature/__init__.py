"""Integrals in one dimension, in logs."""
