"""What the findings amount to, in plain words."""
