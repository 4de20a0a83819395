"""A drive with nothing to warn about, while every device fails at random."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil
import pytest
from driving import only
from live import live_unit

from edge_app.core.outputs import Alert
from edge_app.sim.faults import RandomFaults
from edge_app.sim.scenarios import SCENARIOS
from edge_app.unit.journal import Snapshot

SOURCES = {"obd": "obd", "lidar": "range", "imu": "imu", "mobileye": "mobileye", "gps": "gps"}
# How old a reading may be: a second, or one and a half periods of the 1 Hz GPS, plus a tick.
MAX_AGE_S = {"gps": 1.7}


def is_near(value, truth, time_s, age_s, tolerance):
    recent = [truth(max(0, time_s - age_s * n / 10)) for n in range(11)]
    return min(recent) - tolerance <= value <= max(recent) + tolerance


def frozen_for_s(outages, source, time_s):
    began_s = [
        o.start_s
        for o in outages
        if (o.device, o.fault) == (SOURCES[source], "frozen") and o.start_s <= time_s <= o.end_s + 1
    ]
    return time_s - began_s[0] if began_s else 0


def wrong_values(snapshots, world, outages):
    """A frozen lidar has five seconds. A frozen speed or camera is no noisy signal, so it stands
    until contradicted; the engine's own tests time that.
    """
    for time_s, now in snapshots:
        if source := now.speed_source:
            babbles = any(
                (o.device, o.fault) == (source, "wild") and o.start_s <= time_s <= o.start_s + 1
                for o in outages
            )
            # Its first random value may happen to be one that the car could have reached.
            tolerance_kmh = 4.0 if babbles else 1.0
            age_s = MAX_AGE_S.get(source, 1.1) + frozen_for_s(outages, source, time_s)
            if not is_near(now.speed_kmh, world.speed_kmh, time_s, age_s, tolerance_kmh):
                yield time_s, now
        if source := now.gap_source:
            frozen_s = frozen_for_s(outages, source, time_s)
            if source == "lidar":
                right = now.gap_m and is_near(
                    now.gap_m, world.gap_m, time_s, 1.1 + min(frozen_s, 4), 0.2
                )
            else:
                right = now.gap_m and is_near(
                    now.headway_s, world.headway_s, time_s, 1.1 + frozen_s, 0.06
                )
            if not right:
                yield time_s, now


def drive_with_faults(folder, seconds, seed):
    world = SCENARIOS["commute"].world()
    world.headway_s = lambda time_s: 3.6 * world.gap_m(time_s) / world.speed_kmh(time_s)
    outages, memory_mb = [], []
    with live_unit(folder, world) as unit:
        stage = unit.rig.stage
        unit.wait_for(lambda: unit.is_ok(*SOURCES))
        stage.play()
        played_ns = time.monotonic_ns()
        faults = RandomFaults(unit.rig, seed, outages.append)
        processes = psutil.Process(unit.unit.process.pid), unit.child("recorder")
        stage.every(10, lambda: memory_mb.append([p.memory_info().rss / 1e6 for p in processes]))
        unit.unit.run_until(lambda: stage.time_s >= seconds)
        faults.stop()
        unit.wait_for(lambda: unit.is_ok(*SOURCES))

    snapshots = [((s.t_ns - played_ns) / 1e9, s) for s in only(Snapshot, unit.events)]
    snapshots = [(time_s, s) for time_s, s in snapshots if 0 <= time_s <= seconds]
    print(
        f"{len(outages)} faults, {len(snapshots)} snapshots; MB {memory_mb[1]} to {memory_mb[-1]}"
    )
    assert unit.unit.process.returncode == 0
    assert {outage.device for outage in outages} == set(SOURCES.values())
    assert len(snapshots) > 9 * seconds
    wrong = [
        (round(t, 1), now.speed_source, now.gap_source)
        for t, now in wrong_values(snapshots, world, outages)
    ]
    assert not wrong, (wrong, [o for o in outages if 0 < wrong[0][0] - o.start_s < 15])
    assert [alert for alert in only(Alert, unit.events) if alert.sounded] == []
    assert len(unit.trip_logs()) == 1
    return memory_mb


def test_half_a_minute_of_random_faults(tmp_path):
    drive_with_faults(tmp_path, 30, seed=1)


@pytest.mark.soak
def test_an_hour_of_random_faults_keeps_memory_flat(tmp_path):
    """Two units drive at once, each on its own seed, as both mostly wait."""
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        drives = [pool.submit(drive_with_faults, tmp_path / f"{n}", 3599, n) for n in (2, 7)]

    for memory_mb in (drive.result() for drive in drives):
        (alert_mb, recorder_mb), (alert_end_mb, recorder_end_mb) = memory_mb[30], memory_mb[-1]
        assert alert_end_mb - alert_mb < 1
        assert recorder_end_mb - recorder_mb < 1
