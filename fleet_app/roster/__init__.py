"""From a roster of units and participants to a kit, and the trial's schedule."""
