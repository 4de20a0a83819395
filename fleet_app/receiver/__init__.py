"""Takes trips in from the units, and keeps the ledger of what arrived."""
