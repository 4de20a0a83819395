"""The driver-profiling paper: three networks on segments of 1 to 10 s."""
