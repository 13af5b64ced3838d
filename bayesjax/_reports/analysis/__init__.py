"""`analyse`, and the parts of its report."""
