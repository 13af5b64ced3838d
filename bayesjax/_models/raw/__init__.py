"""Raw observations: how a model declares them, and how they become its fields."""
