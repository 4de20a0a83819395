"""`safegap doctor`: whether the unit is rightly installed, and what to do if it is not."""
