"""Floor 4: the verbs that judge data. None of them knows any one model."""
