"""Options, and the data, hypotheses and rules that their text stands for."""
