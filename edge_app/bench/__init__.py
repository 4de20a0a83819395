"""Measurements of the unit on this machine, each beside a reference from the same run."""
