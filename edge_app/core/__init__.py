"""The engine: samples in, labels and warnings out. No clock, file, thread or log."""
