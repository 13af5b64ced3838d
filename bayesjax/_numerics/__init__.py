"""Floor 1: numerical tools and the precision rule. Nothing here knows of statistics."""
