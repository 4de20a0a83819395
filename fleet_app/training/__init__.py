"""Trains the segment CNN. Only `network` imports TensorFlow."""
