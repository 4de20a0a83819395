"""Emulated devices that speak their wire protocols, and drives to play through them."""
