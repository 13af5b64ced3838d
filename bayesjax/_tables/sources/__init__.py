"""Files and data frames, opened as tables."""
