"""How a batch is computed. `solver` chooses, and `on_host` or `in_graph` runs the choice."""
