"""Models of normal measurements."""
