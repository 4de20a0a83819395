"""Everything that runs at a desk."""
