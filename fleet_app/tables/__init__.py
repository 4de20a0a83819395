"""One drive as tables, all from the outputs of the unit's own engine."""
