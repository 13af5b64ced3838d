"""Two groups of lifetimes with proportional hazards, whatever their law."""
