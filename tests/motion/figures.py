"""Prints the figures of docs/motion.md: PYTHONPATH=tests python -m motion.figures DATA_DIR"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from motion import recordings, roads
from motion.rig import Chip, apart_deg, axes, play, random_rotation, turned, worst_chip

from edge_app.core.engine import run_drive
from edge_app.core.outputs import HarshEvent
from edge_app.core.settings import Settings
from edge_app.drives.drive_csv import read_drive_csv

FIRST_SEED = 1000  # Lower seeds served to set the constants.


def mountings(count):
    """The recordings bring their own accelerometer offsets; the gyro gets a further one."""
    rng = np.random.default_rng(0)
    return [
        Chip(random_rotation(rng), gyro_offset_dps=tuple(rng.uniform(-20, 20, 3)))
        for _ in range(count)
    ]


def ferreira_score(data, restored=True):
    totals, (chip,) = ([], [], []), mountings(1)
    for trip in (20, 21):
        track = recordings.ferreira(data, trip, restored)
        events = play(track, chip, chip.mounting()).events
        for total, part in zip(
            totals, recordings.score(events, track.truth["labels"]), strict=True
        ):
            total += part
    return totals


def alignment(name, tracks_and_chips, spread=False):
    runs = [(play(track, chip), chip) for track, chip in tracks_and_chips]
    aligned = [(run, chip) for run, chip in runs if run.aligned_s]
    line = f"{name}: {len(aligned)} of {len(runs)} aligned"
    if aligned:
        errors = np.array([max(run.errors_deg(chip)) for run, chip in aligned])
        line += f" after {np.median([run.aligned_s for run, _ in aligned]):.0f} s"
        line += f", error {np.median(errors):.2f}, worst {errors.max():.2f}"
        line += f", {sum(errors > 3)} over 3"
    if aligned and spread:
        found = [chip.rotation.T @ axes(run.mountings[-1][1]) for run, chip in aligned]
        line += f", spread {max(apart_deg(a, b) for a in found for b in found):.2f}"
    print(f"{line}, {sum(run.moved_s is not None for run, _ in runs)} false moves")


def recorded(data):
    rng = np.random.default_rng(FIRST_SEED)
    for load in (recordings.comma2k19, recordings.genivi):
        track, name = load(data), load.__name__
        alignment(name, ((track, chip) for chip in mountings(20)), spread=True)
        alignment(f"{name}, poor chips", ((track, worst_chip(rng)) for _ in range(20)))
    spans = [(a, b) for a in range(0, 450, 40) for b in range(550, a + 60, -60)]
    alignment(
        "genivi, pieces", ((track.piece(*span), Chip(random_rotation(rng))) for span in spans)
    )


def simulated(count=40):
    def drives(kind):
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            track = roads.ordinary(seed, 1200, kind, source=("obd", "gps")[seed % 2])
            yield track, worst_chip(np.random.default_rng(seed))

    for kind in ("town", "country", "straight"):
        alignment(kind, drives(kind))


def moves(count=10):
    tracks = [
        roads.ordinary(FIRST_SEED + n, 600, source=("obd", "gps")[n % 2]) for n in range(count)
    ]
    for axis, degrees in ((0, 90), (1, 30), (0, 12), (1, 12), (2, 180), (2, 90), (2, 20), (2, 10)):
        delays_s = []
        for seed, track in enumerate(tracks):
            chip = worst_chip(np.random.default_rng(seed))
            chip = replace(chip, moved_s=100, moved_to=chip.rotation @ turned(axis, degrees))
            delays_s.append((play(track, chip, chip.mounting()).moved_s or np.inf) - 100)
        print(f"{degrees} about {'xyz'[axis]}: {np.median(delays_s):.0f} s, {max(delays_s):.0f} s")


def harsh(data):
    for restored in (True, False):
        found, missed, others = ferreira_score(data, restored)
        print(f"ferreira, {restored=}: found", Counter(x[0] for x in found), "missed", missed)
        print(f"  {len(others)} others:", Counter((e.kind, label) for e, label in others))
    counts, km, hours = Counter(), 0.0, 0.0
    for path in sorted((data / "drives/i24").glob("*.csv")):
        drive = read_drive_csv(path)
        *outputs, summary = run_drive(drive.start, drive.samples, Settings(), None)
        counts.update((e.kind, e.level) for e in outputs if isinstance(e, HarshEvent))
        km, hours = km + summary.distance_km, hours + summary.duration_s / 3600
    print(f"i24, {km:.0f} km, {hours:.1f} h:", sorted(counts.items()))


if __name__ == "__main__":
    recorded(Path(sys.argv[1]))
    harsh(Path(sys.argv[1]))
    moves()
    simulated()
