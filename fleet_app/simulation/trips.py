"""One simulated trip: its sensors' samples, through the real engine into a real trip log."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_app.config import Config, GpsConfig, ModelConfig, ObdConfig, RangeConfig
from edge_app.core.engine import Engine
from edge_app.core.geometry import bearing_deg, moved
from edge_app.core.outputs import Alert, Summary
from edge_app.core.samples import Clock, Gap, Position, Press, Sample, Speed, SpeedLimit, Start
from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from edge_app.drives.trip_log_records import End
from edge_app.drives.trip_log_writer import TripWriter
from edge_app.model import Model, load_model
from fleet_app.simulation import town
from fleet_app.simulation.drivers import Driver, choose_ends
from fleet_app.simulation.motion import RATE_HZ, drive_route
from fleet_app.simulation.traffic import gaps_ahead_m

FITTED = Config(obd=ObdConfig(), range=RangeConfig(ultrasonics=0), gps=GpsConfig())
STEP_NS = SECOND_NS // RATE_HZ
GPS_TTL_NS = 2 * SECOND_NS
CHUNK_NS = 60 * SECOND_NS  # A unit syncs each second, for the sake of power cuts. We have none.
LIDAR_NOISE_M, GPS_NOISE_M = 0.025, 1.5
WRONG_SHARE, WRONG_AFTER_NS = 0.06, 2 * SECOND_NS  # Of the alerts that sound.
CALMING_M = 150.0


class Journey(NamedTuple):
    """What decides a trip's samples. With the same seed, `effect` changes only the gaps."""

    driver: Driver = Driver()
    seed: int | tuple[int, ...] = 0
    start_utc: datetime = datetime(2026, 6, 1, 8, tzinfo=UTC)
    effect: float = 0.0
    has_dead_lidar: bool = False


def simulate_trip(path: Path, journey: Journey | None = None, config: Config = FITTED) -> Summary:
    """Writes a sealed log of some minutes' driving. Its phase follows from the config's trial."""
    journey = journey or Journey()
    phase = config.trial.schedule.phase_at(_utc_ns(journey)) if config.trial else None
    start, model = Start(0, config.sensors(), phase=phase), _model(config.model)
    engine = Engine(start, config, model.classify)
    writer = TripWriter.create(path, config, model.sha256)
    writer.write(start)
    rng, sync_ns, press_ns = np.random.default_rng(journey.seed).spawn(1)[0], CHUNK_NS, None
    for sample in trip_samples(journey):
        if press_ns is not None and sample.t_ns > press_ns:
            press, press_ns = Press(press_ns, "wrong"), None
            writer.write(press, *engine.step(press))
        outputs = engine.step(sample)
        writer.write(sample, *outputs)
        for output in outputs:
            if type(output) is Alert and output.sounded and rng.random() < WRONG_SHARE:
                press_ns = sample.t_ns + WRONG_AFTER_NS
        if sample.t_ns >= sync_ns:
            sync_ns += CHUNK_NS
            writer.sync()
    *outputs, summary = engine.finish()
    assert isinstance(summary, Summary)
    writer.write(*outputs, summary, End(summary.t_ns, "parked"))
    writer.seal()
    return summary


def trip_samples(journey: Journey) -> Iterator[Sample]:
    rng = np.random.default_rng(journey.seed)
    route = town.route(*choose_ends(journey.driver, rng))
    motion = drive_route(route, journey.driver, rng)
    points = np.searchsorted(route.along_m, motion.along_m, "right") - 1
    bypass_m = route.along_m[route.limit_kmh == town.BYPASS_KMH]
    from_bypass_m = np.abs(motion.along_m[:, None] - bypass_m).min(axis=1, initial=np.inf)
    is_calm = np.clip(2 - from_bypass_m / CALMING_M, 0, 1)
    gaps_m = gaps_ahead_m(motion, is_calm, journey.driver, journey.effect, rng)
    gaps_m = (gaps_m + rng.normal(0, LIDAR_NOISE_M, len(gaps_m))).round(2)
    speeds_kmh = (motion.speed_mps * KMH_PER_MPS).tolist()
    east_m, north_m = (
        np.interp(motion.along_m, route.along_m, axis) + rng.normal(0, GPS_NOISE_M, len(gaps_m))
        for axis in (route.east_m, route.north_m)
    )
    ahead = np.gradient(route.east_m), np.gradient(route.north_m)
    utc_ns = _utc_ns(journey)
    for step, gap_m in enumerate(gaps_m.tolist()):
        t_ns = step * STEP_NS
        yield Speed(t_ns, "obd", float(round(speeds_kmh[step])))
        if journey.has_dead_lidar:
            yield Gap(t_ns, "lidar", None, valid=False)
        else:
            yield Gap(t_ns, "lidar", gap_m if gap_m == gap_m else None)
        if step % RATE_HZ == 0:
            point = points[step]
            latitude, longitude = moved(town.CENTRE, float(east_m[step]), float(north_m[step]))
            heading_deg = round(bearing_deg(ahead[0][point], ahead[1][point]), 1)
            place = round(latitude, 6), round(longitude, 6)
            yield Position(t_ns, "gps", *place, GPS_TTL_NS, heading_deg)
            yield Speed(t_ns, "gps", round(speeds_kmh[step], 1), GPS_TTL_NS)
            yield Clock(t_ns, "gps", utc_ns + t_ns)
            yield SpeedLimit(t_ns, "map", float(route.limit_kmh[point]), GPS_TTL_NS)


def _utc_ns(journey: Journey) -> int:
    return int(journey.start_utc.timestamp()) * SECOND_NS


@cache
def _model(config: ModelConfig) -> Model:
    return load_model(Config(model=config))
