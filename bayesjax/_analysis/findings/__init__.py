"""One question put to the data: the verbs together, the checks, and the models to go on to."""
