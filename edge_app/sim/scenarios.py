"""Made-up drives, most with something to warn about."""

from dataclasses import dataclass
from math import sin

from edge_app.core.units import KMH_PER_MPS
from edge_app.sim.world import World

STEP_S = 0.05


@dataclass(frozen=True)
class Phase:
    """For `duration_s`, our car and the lead each hold an acceleration."""

    duration_s: float
    own_mps2: float = 0.0
    lead_mps2: float = 0.0
    new_lead: tuple[float, float] | None = None  # A vehicle appears: its gap in m and its km/h.
    lead_leaves: bool = False


@dataclass(frozen=True)
class Scenario:
    about: str
    start_kmh: float
    phases: tuple[Phase, ...]
    speed_limit_kmh: float | None = None
    lidar_setback_m: float = 0.0

    def world(self) -> World:
        world = World()
        world.lidar_setback_m = self.lidar_setback_m
        own_mps, lead_mps, time_s = self.start_kmh / KMH_PER_MPS, 0.0, 0.0
        gap_m: float | None = None
        for phase in self.phases:
            if phase.new_lead:
                gap_m, lead_mps = phase.new_lead[0], phase.new_lead[1] / KMH_PER_MPS
            elif phase.lead_leaves:
                gap_m = None
            for _ in range(round(phase.duration_s / STEP_S)):
                for name, value in (
                    ("speed_kmh", own_mps * KMH_PER_MPS),
                    ("gap_m", gap_m),
                    ("accel_long_mps2", phase.own_mps2 if own_mps else 0.0),
                    ("yaw_rate_dps", 0.2 * sin(time_s) if own_mps else 0.0),
                    ("brake", float(phase.own_mps2 < -1)),
                ):
                    world.series[name].add(time_s, value, lasts_s=1.0)
                world.duration_s = time_s
                own_mps = max(0.0, own_mps + phase.own_mps2 * STEP_S)
                lead_mps = max(0.0, lead_mps + phase.lead_mps2 * STEP_S)
                if gap_m is not None:
                    gap_m = max(0.1, gap_m + (lead_mps - own_mps) * STEP_S)
                time_s += STEP_S
        return world


SCENARIOS = {
    "demo": Scenario(
        "the car ahead brakes hard, then tailgating, then speeding",
        start_kmh=50,
        speed_limit_kmh=60,
        phases=(
            Phase(2, new_lead=(31, 50)),
            Phase(2, lead_mps2=-5),
            Phase(0.4),
            Phase(1.5, own_mps2=-7),
            Phase(6, own_mps2=2, lead_mps2=2),
            Phase(3, own_mps2=0.3),
            Phase(3, new_lead=(9.5, 55)),
            Phase(3, lead_mps2=0.3),
            Phase(3, own_mps2=2, lead_leaves=True),
            Phase(6),
            Phase(4, own_mps2=-2.1),  # Back to the first speed, so the drive can repeat.
        ),
    ),
    "stopped-car": Scenario(
        "a car stands in our lane",
        start_kmh=50,
        phases=(Phase(2), Phase(3, new_lead=(60, 0)), Phase(4, own_mps2=-6)),
    ),
    "tailgating": Scenario(
        "half a second behind at 90 km/h",
        start_kmh=90,
        phases=(Phase(10, new_lead=(12.5, 90)),),
    ),
    "commute": Scenario(
        "an hour of easy following, with nothing to warn about",
        start_kmh=36,
        phases=(
            Phase(4, new_lead=(22, 36)),
            Phase(2, lead_mps2=1),
            Phase(5, own_mps2=1, lead_mps2=1),
            Phase(2, own_mps2=1),
            Phase(5),
            Phase(2, lead_mps2=-1),
            Phase(5, own_mps2=-1, lead_mps2=-1),
            Phase(2, own_mps2=-1),
            Phase(3),
        )
        * 120,
    ),
    "empty-road": Scenario(
        "nothing ahead, from 50 to 100 km/h",
        start_kmh=50,
        phases=(Phase(4), Phase(7, own_mps2=2), Phase(4)),
    ),
    "garage": Scenario(
        "an hour at rest with the engine running, and a board 5 m from the bumper",
        start_kmh=0,
        phases=(Phase(3600, new_lead=(5, 0)),),
        lidar_setback_m=0.35,
    ),
}
