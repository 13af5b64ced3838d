"""Floor 5: rules, simulation and the design of studies. Nothing here knows any one model."""
