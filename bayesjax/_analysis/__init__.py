"""Floor 6: the verbs together, model checks and conclusions. Nothing here knows of files."""
