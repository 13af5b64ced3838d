"""Models of an upper bound."""
