"""Other ways to the same numbers. Nothing here imports bayesjax or is given its output."""
