"""Safe, cautious and aggressive driving at a place, found by clustering."""
