"""Models of counts and proportions."""
