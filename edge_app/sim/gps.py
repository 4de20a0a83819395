"""A GPS receiver that sends RMC and GGA once a second."""

import time
from datetime import UTC, datetime, timedelta
from functools import reduce
from math import cos, hypot, radians, sin
from operator import xor
from pathlib import Path
from random import Random

from edge_app.core.geometry import Place, bearing_deg, moved, offset_m
from edge_app.core.units import KMH_PER_MPS
from edge_app.sensors.nmea_fields import KMH_PER_KNOT
from edge_app.sim.serial_line import SerialLine
from edge_app.sim.stage import Stage

PERIOD_S = 1.0
SPEED_NOISE_KMH = 0.15
START: Place = (48.125, 11.5)  # For a drive with no positions, which heads east from here.
SHORTEST_STEP_FOR_HEADING_M = 0.5


class GpsEmulator:
    def __init__(self, stage: Stage, link: Path) -> None:
        self._stage = stage
        self.line = SerialLine(stage, link, lambda _: None)
        self.switched_on_utc = datetime.now(UTC).replace(microsecond=0)
        self._switched_on_s = time.monotonic()
        self._noise = Random(2)
        self._place = self._recorded_place() or START
        self._heading_deg = 90.0
        self._last_s = 0.0
        self.sees_sky = True
        stage.every(PERIOD_S, lambda: self.report())  # Bound late, so a fault can replace it.

    def close(self) -> None:
        self.line.close()

    def report(self) -> None:
        # The receiver's clock runs while the drive stands still, or it would look frozen.
        time_s = time.monotonic() - self._switched_on_s
        speed_kmh = self._stage.world.speed_kmh(self._stage.time_s) if self.sees_sky else None
        self.line.write(self.sentences(time_s, speed_kmh))

    def sentences(self, time_s: float, speed_kmh: float | None) -> bytes:
        """What it sends `time_s` after being switched on. With no speed, it has no fix."""
        self._move(time_s, speed_kmh or 0.0)
        now = self.switched_on_utc + timedelta(seconds=time_s)
        clock, date = f"{now:%H%M%S.%f}"[:9], f"{now:%d%m%y}"
        if speed_kmh is None:
            return _framed(f"GNRMC,{clock},V,,,,,,,{date},,,N", f"GNGGA,{clock},,,,,0,00,,,,,,,")
        course = ""
        if speed_kmh > 0:
            speed_kmh = abs(self._noise.gauss(speed_kmh, SPEED_NOISE_KMH))
            course = f"{self._heading_deg:.1f}"
        place = f"{_angle(self._place[0], 2, 'NS')},{_angle(self._place[1], 3, 'EW')}"
        return _framed(
            f"GNRMC,{clock},A,{place},{speed_kmh / KMH_PER_KNOT:.3f},{course},{date},,,A",
            f"GNGGA,{clock},{place},1,09,0.9,520.0,M,47.0,M,,",
        )

    def _recorded_place(self) -> Place | None:
        world, time_s = self._stage.world, self._stage.time_s
        latitude, longitude = world.value("latitude", time_s), world.value("longitude", time_s)
        return None if latitude is None or longitude is None else (latitude, longitude)

    def _move(self, time_s: float, speed_kmh: float) -> None:
        distance_m = max(0.0, time_s - self._last_s) * speed_kmh / KMH_PER_MPS
        self._last_s = time_s
        if place := self._recorded_place():
            step_m = offset_m(self._place, place)
            if hypot(*step_m) >= SHORTEST_STEP_FOR_HEADING_M:
                self._heading_deg = bearing_deg(*step_m)
        else:
            heading = radians(self._heading_deg)
            place = moved(self._place, distance_m * sin(heading), distance_m * cos(heading))
        self._place = place


def _angle(degrees: float, digits: int, sides: str) -> str:
    # Rounded first, or 59.999999 minutes would print as 60.
    whole, minutes_e5 = divmod(round(abs(degrees) * 6_000_000), 6_000_000)
    return f"{whole:0{digits}}{minutes_e5 / 100_000:08.5f},{sides[degrees < 0]}"


def _framed(*bodies: str) -> bytes:
    return "".join(f"${body}*{reduce(xor, body.encode()):02X}\r\n" for body in bodies).encode()
