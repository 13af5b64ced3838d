"""A table's cells, read as numbers, labels and flags."""
