"""A made-up town, its drivers and their units: for the demo, and for tests of known truth."""
