"""Sets up Raspberry Pi OS as a unit, updates it, and puts it back."""
