"""Our collision warning beside the published algorithms."""
