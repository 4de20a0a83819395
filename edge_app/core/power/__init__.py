"""Trips, parking and switching off."""
