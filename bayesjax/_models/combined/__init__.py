"""Models of several studies or strata."""
