"""Floor 3: the models, one file each, and the protocol that the verbs rely on."""
