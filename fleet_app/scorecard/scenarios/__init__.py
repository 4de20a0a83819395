"""Seeded standard scenarios, as the samples that a car's sensors would give."""
