"""Logs made by other apps and devices, read as drives. docs/imports.md describes them."""
