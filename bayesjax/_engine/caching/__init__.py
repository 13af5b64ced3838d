"""Cache keys that compare by value where Python and JAX would compare by identity."""
