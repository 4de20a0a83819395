"""The public IMU recordings, turned into the car's frame by means that the engine does not use."""

import csv
import gzip

import numpy as np
from motion.rig import RATE_HZ, Track
from motion.roads import smoothed

from edge_app.core.units import GRAVITY_MPS2


def resampled(time_s, values, grid_s):
    return np.column_stack([np.interp(grid_s, time_s, column) for column in values.T])


def unit(vector):
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def car_axes(forward, up):
    forward = unit(forward)
    left = unit(np.cross(up, forward))
    return np.column_stack([forward, left, np.cross(forward, left)])


def comma2k19(data):
    """Forward is the mean direction of travel in the published poses, and up the mean vertical."""

    def load(name):
        return np.load(data / "comma2k19-segment" / name)

    def in_device(vectors):
        quaternions = load("global_pose/frame_orientations")
        w, inverse = quaternions[:, :1], -quaternions[:, 1:]
        return vectors + 2 * np.cross(inverse, np.cross(inverse, vectors) + w * vectors)

    normals = unit(load("global_pose/frame_positions") * [1, 1, 1.00674])  # To the ellipsoid.
    travel = unit(load("global_pose/frame_velocities"))
    axes = car_axes(in_device(travel).mean(axis=0), in_device(normals).mean(axis=0))
    time_s = load("processed_log/IMU/accelerometer/t")
    grid_s = np.arange(time_s[0], time_s[-1], 1 / RATE_HZ)
    accel = resampled(time_s, load("processed_log/IMU/accelerometer/value"), grid_s)
    gyro = load("processed_log/IMU/gyro_uncalibrated/value")[:, :3]
    gyro = resampled(load("processed_log/IMU/gyro_uncalibrated/t"), np.degrees(gyro), grid_s)
    speed_mps = load("processed_log/CAN/speed/value").ravel()
    kmh = (np.interp(grid_s, load("processed_log/CAN/speed/t"), speed_mps) * 3.6).round()
    speeds = [(row / RATE_HZ, "obd", float(kmh[row])) for row in range(0, len(kmh), 10)]
    return Track(accel @ axes, gyro @ axes, speeds, {"axes": axes})


def genivi(data):
    """By least squares over the whole drive. Up is the axis along which the gyro matches the
    turning of the GNSS track; forward, the one along which the accelerometer matches its speed."""
    with gzip.open(next((data / "genivi-pi-imu-gnss").glob("*.log.gz")), "rt") as file:
        lines = [line.split(",") for line in file if line.count(",") > 5]

    def table(tag, *columns):
        rows = np.array([[float(r[c]) for c in (3, *columns)] for r in lines if r[2] == tag])
        return rows[:, 0] / 1000, rows[:, 1:]

    time_s, accel = table("$GVSNSACC", 4, 5, 6)
    grid_s = np.arange(time_s[0], time_s[-1], 1 / RATE_HZ)
    accel = resampled(time_s, accel, grid_s)
    gyro = resampled(*table("$GVSNSGYR", 6, 5, 4), grid_s)  # Logged as yaw, pitch, roll.
    fix_s, fixes = table("$GVGNSPOS", 8, 10)
    valid = fixes[:, 0] < 9999
    fix_s, (speed_mps, course_deg) = fix_s[valid], fixes[valid].T

    def fit(delay_s):
        speed = np.interp(grid_s, fix_s - delay_s, speed_mps)
        heading = -np.interp(grid_s, fix_s - delay_s, np.unwrap(course_deg, period=360))
        along, yaw = (smoothed(np.gradient(each) * RATE_HZ, 4) for each in (speed, heading))
        felt, rates = (np.column_stack([smoothed(c, 4) for c in a.T]) for a in (accel, gyro))
        # Left out: crawling, where the course means nothing, and a tunnel, where speed is made up.
        rows = (speed > 3) & ~((grid_s > 300) & (grid_s < 380))
        terms = np.column_stack([along, speed * np.radians(yaw), np.ones_like(yaw)])[rows]
        gains, misfit, *_ = np.linalg.lstsq(terms, felt[rows])
        up = np.linalg.lstsq(np.column_stack([yaw, np.ones_like(yaw)])[rows], rates[rows])[0][0]
        return misfit.sum(), gains[0], unit(up), delay_s

    _, forward, up, delay_s = min(map(fit, np.arange(0, 2.6, 0.25)), key=lambda each: each[0])
    axes = car_axes(forward - up * (forward @ up), up)
    speeds = [(t - grid_s[0], "gps", v * 3.6) for t, v in zip(fix_s, speed_mps, strict=True)]
    speeds = [(float(t), source, float(kmh)) for t, source, kmh in speeds if t >= 0]
    return Track(accel @ axes, gyro @ axes, speeds, {"axes": axes, "delay_s": delay_s})


FERREIRA_KINDS = {"freada": "braking", "aceleracao": "acceleration", "curva": "cornering"}
FERREIRA_LEAK_S = 10.0


def low_passed(values, time_constant_s):
    kernel = np.exp(-np.arange(8 * time_constant_s * RATE_HZ) / (time_constant_s * RATE_HZ))
    return convolved(values, kernel / kernel.sum())[: len(values)]


def convolved(values, kernel):
    size = 1 << (len(values) + len(kernel)).bit_length()
    result = np.fft.ifft(np.fft.fft(values, size) * np.fft.fft(kernel, size))
    return result if np.iscomplexobj(values) else result.real


def nearby(values, width_s):
    """A weighted sum whose long tails let the nearest evidence speak, however far off it is."""
    rows = len(values)
    kernel = 1 / (1 + (np.arange(-rows, rows + 1) / (width_s * RATE_HZ)) ** 2) ** 2
    return convolved(values, kernel / kernel.sum())[rows : 2 * rows]


def ferreira(data, trip, restored=True):
    """Uses no label. Horizontal vectors are complex numbers here.

    The phone's "earth frame" takes a low-passed accelerometer for gravity, so a held acceleration
    fades and is followed by its mirror image; `restored` undoes that. Its north is a compass
    inside a car, so the heading is the gyro's, corrected by the data: in a turn the acceleration
    points to the inside, and elsewhere it lies along the car.
    """

    def table(name):
        path = data / f"ferreira-imu-events/{trip}/{name}_terra.csv.gz"
        rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2, 3, 4))
        return rows[:, 0] / 1e9, rows[:, 1:]

    time_s, linear = table("aceleracaoLinear")
    grid_s = np.arange(time_s[0], time_s[-1], 1 / RATE_HZ)
    linear, gyro = resampled(time_s, linear, grid_s), resampled(*table("giroscopio"), grid_s)
    yaw_rps = gyro[:, 2] - np.median(gyro[:, 2])
    flat = (linear[:, 0] + 1j * linear[:, 1]) * np.exp(-1j * np.cumsum(yaw_rps) / RATE_HZ)
    calm = smoothed(flat, 0.5)

    # The fading is plain to see just after the car has stopped.
    size = abs(calm)
    stopped = (smoothed(np.linalg.norm(gyro, axis=1), 1) < 0.02) & (size > 0.5)
    fade_s = -1 / np.median(np.gradient(np.log(size))[stopped] * RATE_HZ)

    turning = smoothed(yaw_rps - low_passed(yaw_rps, fade_s), 0.5)
    by_turns = nearby(calm * turning * -1j * (abs(turning) > 0.05), 1.0)
    by_turns /= abs(by_turns)
    in_turn = np.clip(smoothed(abs(turning), 3) / 0.05 - 0.5, 0, 1)
    by_surges = np.exp(0.5j * np.angle(nearby(calm**2 * (in_turn == 0), 5.0)))
    by_surges *= np.sign((by_surges / by_turns).real)
    flat *= np.exp(-1j * np.angle(in_turn * by_turns + (1 - in_turn) * by_surges))
    if restored:
        flat += low_passed(flat, FERREIRA_LEAK_S) * (FERREIRA_LEAK_S / fade_s - 1)

    # The frame's tilt leaks into the vertical and into pitch and roll, so they are left out.
    zero = np.zeros(len(flat))
    accel = np.column_stack([flat.real, flat.imag, zero + GRAVITY_MPS2])
    with (data / f"ferreira-imu-events/{trip}/groundTruth.csv").open() as file:
        labels = [(name, float(a), float(b)) for name, a, b in list(csv.reader(file))[1:]]
    gyro_dps = np.column_stack([zero, zero, np.degrees(yaw_rps)])
    return Track(accel, gyro_dps, [], {"labels": labels, "fade_s": fade_s})


def score(events, labels, slack_s=1.0):
    """The labelled manoeuvres that an event of their kind overlaps, those that none does, and
    the other events, each with the name of the label that it overlaps, if any."""

    def overlap(event, label):
        return event.start_ns / 1e9 < label[2] + slack_s and event.end_ns / 1e9 > label[1] - slack_s

    found, missed, spare = [], [], list(events)
    for label in labels:
        if kind := FERREIRA_KINDS.get(label[0].split("_")[0]):
            match = next((e for e in spare if e.kind == kind and overlap(e, label)), None)
            (found if match else missed).append(label)
            if match:
                spare.remove(match)
    return found, missed, [(e, next((x[0] for x in labels if overlap(e, x)), None)) for e in spare]
