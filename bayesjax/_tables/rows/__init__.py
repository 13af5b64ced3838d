"""From a table's columns to each group's clean rows."""
