"""Lengths as people type them: 5, 5,0, 5 m, 500cm, 16 ft 5 in."""

import re
from dataclasses import dataclass
from typing import Literal

from edge_app.core.calibration import LONGEST_LIDAR_OFFSET_M

FOOT_M = 0.3048
INCH_M = 0.0254
UNITS_M = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    "cm": 0.01,
    "mm": 0.001,
    **dict.fromkeys(("ft", "foot", "feet", "'"), FOOT_M),
    **dict.fromkeys(("in", "inch", "inches", '"'), INCH_M),
}
LONGEST_TEXT = 40
PART = re.compile(r"""([0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)\s*([a-z]+|'|"|$)\s*""")


@dataclass(frozen=True)
class Length:
    """A length that the technician is asked for. A bare number is in `unit`."""

    unit: Literal["m", "cm"]
    least_m: float
    most_m: float
    example_m: float

    def show(self, length_m: float) -> str:
        return f"{length_m / UNITS_M[self.unit]:.4g} {self.unit}"

    def parse_m(self, text: str) -> float:
        """Raises ValueError, with the cause and the fix."""
        words = text.strip().lower()
        parts = list(PART.finditer(words)) if len(words) <= LONGEST_TEXT else []
        sizes_m = [UNITS_M.get(part[2] or self.unit, 0.0) for part in parts]
        whole = parts and "".join(part[0] for part in parts) == words and all(sizes_m)
        # In "5 m 20" or "5 m 5 m", the second number could mean anything.
        if not whole or (len(parts) > 1 and not (parts[-1][2] and _falls(sizes_m))):
            raise ValueError(
                f"{text[:LONGEST_TEXT]!r} is not a length; "
                f"write it like {self.show(self.example_m)}."
            )
        numbers = (float(part[1].replace(",", ".")) for part in parts)
        length_m = round(sum(n * size_m for n, size_m in zip(numbers, sizes_m, strict=True)), 4)
        if not self.least_m <= length_m <= self.most_m:
            raise ValueError(
                f"{self.show(length_m)} is not between {self.show(self.least_m)} and "
                f"{self.show(self.most_m)}; measure again, or add a unit, such as cm or ft."
            )
        return length_m


def _falls(sizes_m: list[float]) -> bool:
    return sizes_m == sorted(set(sizes_m), reverse=True)


# The lidar is not linear under 1 m, and a board that near says nothing about the aim.
BOARD_DISTANCE = Length("m", 2.0, 20.0, example_m=5.0)
BOARD_SIZE = Length("cm", 0.05, 2.0, example_m=0.12)
LIDAR_HEIGHT = Length("cm", 0.2, 2.5, example_m=0.5)
LIDAR_SETBACK = Length("m", 0.0, LONGEST_LIDAR_OFFSET_M - 0.5, example_m=0.3)
