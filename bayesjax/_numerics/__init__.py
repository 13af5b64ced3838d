"""Floor 0: quadrature, special functions, interpolation, roots and samplers, for one row."""
