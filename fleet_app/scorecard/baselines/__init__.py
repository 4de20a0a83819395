"""The published algorithms. They share no code with our engine, so its changes leave them be."""
