"""The hierarchical action model of Wang, Li and Bowen (2026)."""
