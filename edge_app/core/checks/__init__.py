"""Which readings to believe, and each sensor's health."""
