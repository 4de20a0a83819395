"""A fleet's passes through the map's squares, which are as long as the paper's stretch of road."""

from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa

from edge_app.core.geometry import METRES_PER_DEGREE
from edge_app.core.units import KMH_PER_MPS
from fleet_app.studies.locations.features import (
    SIGNALS,
    Vehicles,
    along_and_across,
    features_of,
    usable,
)
from fleet_app.studies.locations.smoothing import Numbers, Values, smooth, unbroken_runs
from fleet_app.tables.passes import cell_of

FLEET_CLASS = "fleet car"
WINDOW = 5  # Rows are a second apart, and a hard stop is over in three.
LEAST_SECONDS = 3
ROAD_REACH = 4  # The road's direction is that of the track over this many points either side.
STRAIGHT_DEG = 10.0
STEERING_MPS = 2.0  # Any slower, and the direction between two fixes is noise.
NAMES = ("trip", "participant", "time_s", "cell", "latitude", "longitude")
# A trip's speed is held between readings if most of its brisk changes come after a repeat.
BRISK_MPS2, FEWEST_BRISK, LONGEST_HOLD_S = 1.0, 20, 4


def passes_in(rows: pa.Table, passes: pa.Table, lateral: bool, omitted: Counter[str]) -> Vehicles:
    """Only seconds away from a trip's ends and stays have a position, and only they are used.

    An ordinary GPS wanders by more than a lane, so sideways motion is unknown unless `lateral`.
    """
    rows = rows.select(["trip", "time_s", "speed_kmh", "latitude", "longitude"]).drop_null()
    rows = rows.append_column("cell", pa.array(cell_of(rows["latitude"], rows["longitude"])))
    passes = passes.select(NAMES)
    with duckdb.connect() as db:
        db.register("seconds", rows)
        db.register("passes", passes.append_column("owner", pa.array(np.arange(len(passes)))))
        points = db.sql(
            "SELECT owner, dense_rank() OVER (ORDER BY s.trip) track, s.time_s, speed_kmh, "
            "s.latitude, s.longitude FROM seconds s ASOF JOIN passes p "
            "ON s.trip = p.trip AND s.cell = p.cell AND s.time_s >= p.time_s ORDER BY 2, 3"
        ).to_arrow_table()
    owner, track = (np.asarray(column, np.int64) for column in points.columns[:2])
    time_s, speed_kmh, *position = (np.asarray(c, np.float64) for c in points.columns[2:])
    run, count = unbroken_runs(track, time_s), len(passes)
    speed_mps, accel_mps2, _ = smooth(run, time_s, speed_kmh[:, None] / KMH_PER_MPS, WINDOW)[..., 0]
    signals = np.full((len(run), len(SIGNALS)), np.nan)
    signals[:, 0], signals[:, 2] = np.maximum(speed_mps, 0), accel_mps2
    if lateral:
        signals[:, 1::2] = _sideways(run, time_s, speed_mps, *position)
    # Not smoothed, or a short, hard stop would pass for a long and gentle one.
    follows = np.flatnonzero(np.diff(run) == 0) + 1
    change_mps2 = speed_changes(track, run, time_s, speed_kmh / KMH_PER_MPS)[follows]
    peak_mps2 = np.zeros(count)
    np.fmax.at(peak_mps2, owner[follows], np.fmax(np.abs(change_mps2), np.abs(signals[follows, 3])))
    names = passes.append_column("peak_accel_mps2", pa.array(peak_mps2.round(3)))
    features = features_of(owner, signals, count, LEAST_SECONDS)
    return usable(Vehicles(names, np.full(count, FLEET_CLASS), features), omitted, lateral)


def speed_changes(track: Numbers, run: Numbers, time_s: Values, speed_mps: Values) -> Values:
    """In m/s², since the point before; NaN at a run's first.

    Where a logger repeats its last reading, a change took the whole wait, not the last second.
    """
    is_first = np.diff(run, prepend=np.nan) != 0
    change_mps = np.where(is_first, np.nan, np.diff(speed_mps, prepend=np.nan))
    step_s = np.diff(time_s, prepend=np.nan)
    # A standing car's repeats are true readings.
    is_repeat = (change_mps == 0) & (speed_mps > 0)
    last_reading = np.maximum.accumulate(np.where(is_repeat, 0, np.arange(len(run))))
    waited_s = time_s - np.roll(time_s[last_reading], 1)
    is_brisk = np.abs(change_mps) >= BRISK_MPS2 * step_s
    brisk, after_repeat = (
        np.bincount(track, is_brisk & also) for also in (True, waited_s > step_s)
    )
    is_held = (brisk >= FEWEST_BRISK) & (2 * after_repeat > brisk)
    return change_mps / np.where(is_held[track], np.minimum(waited_s, LONGEST_HOLD_S), step_s)


def _sideways(
    run: Numbers, time_s: Values, speed_mps: Values, latitude: Values, longitude: Values
) -> Values:
    """Speed and acceleration across the road, from GPS."""
    step_deg = (np.diff(longitude, prepend=longitude[:1]) + 180) % 360 - 180
    east_deg = np.cumsum(step_deg * np.cos(np.radians(latitude)))
    position_m, velocity, acceleration = smooth(
        run, time_s, METRES_PER_DEGREE * np.column_stack([east_deg, latitude]), WINDOW
    )
    at = np.arange(len(run))
    before = np.maximum(at - ROAD_REACH, np.searchsorted(run, run))
    after = np.minimum(at + ROAD_REACH, np.searchsorted(run, run, side="right") - 1)
    road = position_m[after] - position_m[before]
    ahead, aside = along_and_across(velocity[after], velocity[before])
    # The paper's road is straight. In a turn, sideways motion would measure the road's shape.
    is_straight = np.abs(np.degrees(np.arctan2(aside, ahead))) < STRAIGHT_DEG
    is_known = is_straight & (speed_mps > STEERING_MPS)
    across = [along_and_across(vectors, road)[1] for vectors in (velocity, acceleration)]
    return np.where(is_known, across, np.nan).T
