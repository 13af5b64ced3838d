"""The pandas labels of a batch: pairing inputs by them, and picking rows with them."""
