"""Okabe and Ito's colours, which colour-blind readers can tell apart."""

BLUE = "#0072b2"
GREEN = "#009e73"
ORANGE = "#e69f00"
PINK = "#cc79a7"
VERMILION = "#d55e00"
