"""Normal linear models with several effects: analysis of variance and regression."""
