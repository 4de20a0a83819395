"""The end of a trial in one car: upload what is left, wipe, revoke, and undo the install."""
