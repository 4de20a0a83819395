"""Everything that runs in the car."""
