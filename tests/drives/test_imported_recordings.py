"""Real exports against distances worked out here, with none of the readers' code."""

import csv
import gzip
import json
import re
from datetime import datetime
from itertools import pairwise
from math import asin, cos, radians, sin, sqrt

import pytest

from edge_app.core.samples import Signal, Speed
from edge_app.core.totals import Totals
from edge_app.drives.files import read_drive
from edge_app.drives.replay import replay_in_memory
from edge_app.drives.search import plan_replay
from edge_app.errors import SafeGapError

FILES = {"obd-app-exports": 13, "obd-kit": 25, "twizy-speed-limits": 17, "gpx": 1, "nmea": 5}
PAUSE_S = 600


def text_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8-sig", "replace")


def clock_s(text):
    hours, minutes, seconds = text.split(":")
    return int(hours) * 3600 + int(minutes) * 60 + float(seconds)


def summed_km(readings):
    """Each speed holds until the next, across any hole short of a pause."""
    return sum(v * (b - a) for (a, v), (b, _) in pairwise(readings) if 0 < b - a < PAUSE_S) / 3600


def great_circle_km(points):
    total = 0
    for a, b in pairwise([tuple(map(radians, point)) for point in points]):
        h = sin((b[0] - a[0]) / 2) ** 2 + cos(a[0]) * cos(b[0]) * sin((b[1] - a[1]) / 2) ** 2
        total += 2 * 6371 * asin(sqrt(h))
    return total


def table_km(lines, time, speed, to_s=clock_s, kmh=1):
    rows = csv.DictReader(lines, skipinitialspace=True)
    cells = [(row[time], row.get(speed, "")) for row in rows]
    readings = [(to_s(t), float(v) * kmh) for t, v in cells if v not in ("", "-")]
    return summed_km(readings) if readings else None


def independent_km(path):
    text, folder = text_of(path), path.parent.name
    lines = text.splitlines()
    if folder == "obd-kit":
        return table_km(lines, "Time", "Vehicle Speed Sensor [km/h]")
    if folder == "twizy-speed-limits":
        return table_km(lines, "Time", "Speed")
    if folder == "obdlink-us":
        return table_km(lines[1:], "Time (sec)", "Vehicle speed (MPH)", float, 1.609344)
    if folder.startswith("torque"):
        return table_km(lines, "Device Time", "Speed (OBD)(km/h)", lambda t: clock_s(t.split()[1]))
    if folder == "carscanner-ru":
        rows = csv.reader(lines, delimiter=";")
        return summed_km([(float(r[0]), float(r[2])) for r in rows if r[1].startswith("Скорость")])
    if folder == "envirocar":
        points = [feature["properties"] for feature in json.loads(text)["features"]]
        return summed_km(
            (datetime.fromisoformat(p["time"]).timestamp(), p["phenomenons"]["Speed"]["value"])
            for p in points
            if "Speed" in p["phenomenons"]
        )
    if folder == "gpx":
        places = re.findall(r'<trkpt lat="(.*?)" lon="(.*?)"', text)
        return great_circle_km([map(float, place) for place in places])
    fixes = re.findall(r"RMC,(\d\d)(\d\d)([\d.]+),A,(?:[^,]*,){4}([\d.]+),", text)
    return summed_km([(clock_s(":".join(fix[:3])), float(fix[3]) * 1.852) for fix in fixes])


def compare(shared_data, folder, measure, every=1):
    paths = sorted(p for p in (shared_data / folder).rglob("*.*") if "LICENSE" not in p.name)
    assert len(paths) == FILES[folder]
    for path in paths[::every]:
        expected_km = independent_km(path)
        if expected_km is None:
            with pytest.raises(SafeGapError, match="no speed"):
                read_drive(path)
            print(f"{path.name}: refused")
            continue
        km, notes = measure(path)
        print(f"{path.name}: {km:.4f} km, independently {expected_km:.4f} km")
        # Where the two treat a hole differently, a note must account for the difference.
        lost_km = sum(map(float, re.findall(r"that is ([\d.]+) km", " ".join(notes))))
        filled_km = sum(map(float, re.findall(r"([\d.]+) km come from", " ".join(notes))))
        near = pytest.approx(expected_km, rel=0.02, abs=0.002)
        assert near in (km, km + lost_km, km - filled_km), path.name


def from_speeds(path):
    drive, totals = read_drive(path), Totals()
    for sample in drive.samples:
        if isinstance(sample, Speed):
            totals.add_speed(sample)
    return totals.summary(0, 0).distance_km, drive.notes


def from_replay(path):
    replayed = replay_in_memory(path, None, recorded=False)
    return replayed.summary.distance_km, replayed.notes


@pytest.mark.parametrize("folder", FILES)
def test_distances_agree(shared_data, folder):
    compare(
        shared_data,
        folder,
        from_speeds,
        every={"obd-kit": 6, "twizy-speed-limits": 2}.get(folder, 1),
    )


@pytest.mark.soak
@pytest.mark.parametrize("folder", FILES)
def test_every_file_through_the_engine(shared_data, folder):
    compare(shared_data, folder, from_replay)


def test_folders_give_every_recording_and_no_licence(shared_data, tmp_path):
    plan = plan_replay([shared_data / folder for folder in FILES], tmp_path)

    assert (len(plan.jobs), plan.passed_over) == (sum(FILES.values()), 2)


def test_the_twizy_keeps_its_speed_limits(shared_data):
    path = shared_data / "twizy-speed-limits/T3_05_31_2021.csv.gz"
    limits = [float(row["SpeedLimit"]) for row in csv.DictReader(text_of(path).splitlines())]

    assert [s.value for s in read_drive(path).samples if isinstance(s, Signal)] == limits
