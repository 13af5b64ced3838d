"""Floor 6: what is particular to raw observations. Nothing here knows of files."""
