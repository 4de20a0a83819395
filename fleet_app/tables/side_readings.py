"""What the tables want from a drive's samples that the engine's outputs do not repeat."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_app.core.samples import DEFAULT_TTL_NS, Camera, CarSignals, Position, Sample, Speed
from edge_app.core.units import SECOND_NS


class Series:
    """Readings of some quantities that come together, each good until it expires."""

    def __init__(self, *names: str) -> None:
        self._names = names
        self._readings: list[tuple[float | None, ...]] = []

    def add(self, t_ns: int, ttl_ns: int, *values: float | None) -> None:
        self._readings.append((t_ns, t_ns + ttl_ns, *values))

    def columns(self, times_ns: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """The latest reading at each time, or NaN."""
        never = (-np.inf, -np.inf, *(None for _ in self._names))
        readings = np.array([never, *self._readings], np.float64)
        readings = readings[np.argsort(readings[:, 0], kind="stable")]
        latest = readings[np.searchsorted(readings[:, 0], times_ns, "right") - 1]
        latest[latest[:, 1] < times_ns] = np.nan
        return dict(zip(self._names, latest[:, 2:].T, strict=True))


class SideReadings:
    def __init__(self) -> None:
        self._position = Series("latitude", "longitude")
        self._gps_speed = Series("gps_speed_kmh")
        self._camera = Series(
            "sign_warning_level", "time_of_day", "pedestrian_zone", "collision", "pedestrian"
        )
        self._switches = Series("wipers", "high_beam")

    def add(self, s: Sample) -> None:
        if type(s) is Position:
            self._position.add(s.t_ns, s.ttl_ns, s.latitude, s.longitude)
        elif type(s) is Speed and s.source == "gps":
            self._gps_speed.add(s.t_ns, s.ttl_ns, s.speed_kmh)
        elif type(s) is Camera:
            warnings = s.pedestrian_in_zone, s.collision, s.pedestrian_collision
            self._camera.add(s.t_ns, DEFAULT_TTL_NS, s.sign_warning_level, s.time_of_day, *warnings)
        elif type(s) is CarSignals:
            self._switches.add(s.t_ns, DEFAULT_TTL_NS, s.wipers, s.high_beam)

    def columns(self, start_ns: int, times_s: Sequence[int]) -> dict[str, NDArray[np.float64]]:
        times_ns = start_ns + np.array(times_s, np.float64) * SECOND_NS
        series = self._position, self._gps_speed, self._camera, self._switches
        return {name: values for s in series for name, values in s.columns(times_ns).items()}
