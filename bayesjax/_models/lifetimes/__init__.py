"""Models of times to failure."""
