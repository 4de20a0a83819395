"""The car's motion from its IMUs or its speed, and harsh events."""
