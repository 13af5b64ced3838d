"""The calls to the library that the commands make, and their results."""
