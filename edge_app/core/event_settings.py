"""Thresholds for harsh events: the [events] section of the config."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

# Below 1 m/s2 a hill or a step of one km/h would count; no road tyre gives 15.
Threshold: TypeAlias = Annotated[float, Meta(ge=1, le=15)]
Levels: TypeAlias = tuple[Threshold, Threshold, Threshold]  # Low, medium, high.


class Events(Struct, frozen=True, forbid_unknown_fields=True):
    """Low: PosiTrace's 0.2, 0.25 and 0.3 g. High: Digital Matter's defaults. Medium: midway."""

    acceleration_mps2: Levels = (1.96, 3.2, 4.4)
    braking_mps2: Levels = (2.45, 3.4, 4.4)
    cornering_mps2: Levels = (2.94, 4.2, 5.5)
    hold_s: Annotated[float, Meta(ge=0.1, le=5)] = 0.3
    hysteresis_percent: Annotated[float, Meta(ge=0, le=75)] = 30.0

    def __post_init__(self) -> None:
        for key in ("acceleration_mps2", "braking_mps2", "cornering_mps2"):
            low, medium, high = getattr(self, key)
            if not low < medium < high:
                raise ValueError(f"{key} must rise from low to medium to high")
