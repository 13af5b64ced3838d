"""Log densities and tails that stay accurate at any size."""
