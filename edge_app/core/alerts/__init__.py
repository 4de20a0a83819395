"""From readings to what the driver sees and hears."""
