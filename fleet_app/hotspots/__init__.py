"""Places where things happen more often than their traffic explains."""
