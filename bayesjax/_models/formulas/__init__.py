"""Mathematics that several families of models share."""
