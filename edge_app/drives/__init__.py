"""Recorded drives read as samples, and the files that a replay writes."""
