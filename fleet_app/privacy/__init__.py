"""What leaves the store, and what must not stay in it: exports, erasure and retention."""
