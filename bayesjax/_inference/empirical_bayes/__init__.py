"""One prior, and the share of true nulls, fitted to a batch of tests and used in estimates."""
