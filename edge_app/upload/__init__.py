"""Sends sealed trips to the fleet, over the network or on a USB stick."""
