"""Builds the offline speed-limit map."""
