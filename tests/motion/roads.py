"""Simulated drives, by rigid-body kinematics: hills, camber, banking, a body that leans, noise."""

import numpy as np
from motion.rig import RATE_HZ, Track

from edge_app.core.units import GRAVITY_MPS2

CHIP_AHEAD_OF_AXLE_M = 1.5
ROLL_DEG_PER_MPS2 = 0.45
PITCH_DEG_PER_MPS2 = 0.2


def smoothed(values, seconds):
    window = np.hanning(round(seconds * RATE_HZ) | 1)
    return np.convolve(np.pad(values, len(window) // 2, "edge"), window / window.sum(), "valid")


def wander(rng, along, every, sigma):
    """A smooth random curve over `along`, with a new value about `every` so often."""
    step = (along - along.min()) / every
    knots, index = rng.normal(0, sigma, int(step.max()) + 2), step.astype(int)
    blend = (1 - np.cos(np.pi * (step - index))) / 2
    return knots[index] * (1 - blend) + knots[index + 1] * blend


def readings(speed_mps, source, rng):
    """Whole km/h from the car, 3% high and a little late; or GPS, at 1 Hz and up to 1 s late."""
    time_s = np.arange(len(speed_mps)) / RATE_HZ
    gps = source == "gps"
    at_s = np.arange(0, time_s[-1], 1 if gps else 1 / rng.choice([5, 10, 20]))
    kmh = np.interp(at_s - rng.uniform(0, 1 if gps else 0.3), time_s, abs(speed_mps) * 3.6)
    if gps:
        kmh = np.where(kmh < 1, 0, abs(kmh + rng.normal(0, 0.3, len(kmh)))).round(2)
    else:
        kmh = (kmh * 1.03).round()
    return [(t, source, v) for t, v in zip(at_s.tolist(), kmh.tolist(), strict=True)]


def track(speed_mps, yaw_dps=0.0, grade_deg=0.0, bank_deg=0.0, source="obd", seed=0):
    """Speed is negative in reverse. Grade is nose up, and bank left side up."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(len(speed_mps)) / RATE_HZ

    def rate(values):
        return np.gradient(values, axis=0) * RATE_HZ

    def frames(heading, nose_up, roll):
        (ch, cp, cr), (sh, sp, sr) = (
            np.cos([heading, nose_up, roll]),
            np.sin([heading, nose_up, roll]),
        )
        forward = np.column_stack([ch * cp, sh * cp, sp])
        flat_left = np.column_stack([-sh, ch, 0 * ch])
        left = flat_left * cr[:, None] + np.cross(forward, flat_left) * sr[:, None]
        return np.stack([forward, left, np.cross(forward, left)], axis=1)

    zero = 0 * time_s
    yaw_rps, along_mps2 = np.radians(yaw_dps + zero), rate(speed_mps)
    heading, sideways_mps2 = np.cumsum(yaw_rps) / RATE_HZ, speed_mps * yaw_rps
    rough = np.minimum(abs(speed_mps) / 10, 1)
    grade, bank = grade_deg + zero, bank_deg + zero
    road = frames(heading, np.radians(grade), np.radians(bank))
    nose_up = grade + PITCH_DEG_PER_MPS2 * along_mps2 + rough * wander(rng, time_s, 0.4, 0.15)
    roll = bank + ROLL_DEG_PER_MPS2 * sideways_mps2 + rough * wander(rng, time_s, 0.5, 0.2)
    body = frames(heading, np.radians(nose_up), np.radians(roll))
    velocity = road[:, 0] * speed_mps[:, None]
    velocity += CHIP_AHEAD_OF_AXLE_M * yaw_rps[:, None] * road[:, 1]
    accel = np.einsum("nij,nj->ni", body, rate(velocity) + np.array([0, 0, GRAVITY_MPS2]))
    spin = np.einsum("nij,nkj->nik", rate(body), body)
    gyro = np.degrees(np.column_stack([spin[:, 1, 2], spin[:, 2, 0], spin[:, 0, 1]]))
    accel += rng.normal(size=accel.shape) * (0.03 + 0.3 * rough[:, None])
    gyro += rng.normal(size=gyro.shape) * (0.05 + 0.3 * rough[:, None])
    truth = {"accel_long_mps2": along_mps2, "yaw_rate_dps": yaw_dps + zero}
    truth["accel_lat_mps2"] = sideways_mps2
    return Track(accel, gyro, readings(speed_mps, source, rng), truth)


def profile(*points, ease_s=0.5):
    """100 Hz values through (time_s, value) points."""
    times_s, values = zip(*points, strict=True)
    return smoothed(np.interp(np.arange(0, times_s[-1], 1 / RATE_HZ), times_s, values), ease_s)


def ordinary(seed, seconds=600, kind="town", hills_deg=2.5, source="obd"):
    """Mild driving. "town" backs out of a parking place, and stops and turns at junctions;
    "country" never stops, on winding, banked roads; "straight" never turns."""
    rng = np.random.default_rng(seed)
    speeds, yaws = [(0, 0), (5, 0)], [(0, 0)]
    if kind == "town":
        speeds += [(8, -2.5), (12, -2.5), (14, 0), (15, 0)]
        yaws += [(8, 0), (9, 20), (12, 20), (13, 0)]
    elif kind == "country":
        speeds = [(0, 20)]

    def change_to(mps):
        time_s, now_mps = speeds[-1]
        speeds.append((time_s + 1 + abs(mps - now_mps) / rng.uniform(0.6, 1.7), mps))

    def hold(for_s):
        speeds.append((speeds[-1][0] + for_s, speeds[-1][1]))

    def turn(degrees, sideways_mps2):
        time_s, mps = speeds[-1]
        yaw_dps = np.degrees(sideways_mps2 / mps) * rng.choice([-1, 1])
        for_s = degrees / abs(yaw_dps)
        yaws.extend([(time_s, 0), (time_s + 1, yaw_dps), (time_s + 1 + for_s, yaw_dps)])
        yaws.append((time_s + 2 + for_s, 0))
        # Drivers speed up out of a turn, which is what makes it hard to tell forward from left.
        hold(1.5 + for_s * 0.6)
        speeds.append((time_s + 2.5 + for_s, mps + 2))

    while speeds[-1][0] < seconds:
        change_to(rng.uniform(16, 28) if kind == "country" else rng.uniform(9, 17))
        hold(rng.uniform(5, 25))
        if kind == "country":
            change_to(rng.uniform(12, 20))
            turn(rng.uniform(15, 70), rng.uniform(0.8, 2.0))
            continue
        if rng.random() < 0.5:
            change_to(0)
            hold(rng.uniform(3, 20))
        if kind == "town" and rng.random() < 0.7:
            change_to(rng.uniform(3.5, 6))
            turn(rng.uniform(60, 100), rng.uniform(1.0, 1.8))
    rows = seconds * RATE_HZ
    speed_mps = profile(*speeds, ease_s=1.5)[:rows]
    yaw_dps = profile(*yaws, (max(seconds, yaws[-1][0]) + 1, 0), ease_s=1.5)[:rows]
    way_m = np.cumsum(speed_mps) / RATE_HZ
    grade_deg = wander(rng, way_m, 250, hills_deg) + wander(rng, way_m, 20, 0.3)
    bank_deg = 0.8 + wander(rng, way_m, 60, 0.8)
    if kind == "country":
        bank_deg -= smoothed(2.0 * speed_mps * np.radians(yaw_dps), 4)
    return track(speed_mps, yaw_dps, grade_deg, bank_deg, source, seed)
