"""A logger that repeats its last speed must not make a calm drive look harsh."""

import csv
import io
import json

import numpy as np
import pytest

from edge_app.drives.files import read_drive
from edge_app.drives.replay import replay_in_memory

HEADERS = {"drive CSV": "time_s,speed_kmh", "app's log": "Timestamp (s),Vehicle speed (km/h)"}
DURATION_S = 600


def replayed(path):
    files = replay_in_memory(path, None, False).files
    return list(csv.DictReader(io.StringIO(files["rows.csv"]))), json.loads(files["summary.json"])


def write(tmp_path, kind, times_s, kmh):
    lines = (f"{t:.2f},{'' if np.isnan(v) else v}\n" for t, v in zip(times_s, kmh, strict=True))
    (path := tmp_path / "drive.csv").write_text(f"{HEADERS[kind]}\n{''.join(lines)}")
    return path


def swinging_kmh(times_s, mps2):
    """Up for 12 s, and down for 12 s."""
    return (10 + 3.6 * mps2 * np.abs(times_s % 24 - 12)).round(2)


def held(updates_s, times_s, mps2):
    return swinging_kmh(updates_s, mps2)[np.searchsorted(updates_s, times_s, "right") - 1]


def flagged(rows):
    return [int(r["time_s"]) for r in rows if "1" in (r["harsh_accel"], r["harsh_brake"])]


@pytest.mark.parametrize("kind", HEADERS)
@pytest.mark.parametrize("waits_s", [(3, 3), (5, 5), (0.3, 4), (0.5, 9)])
def test_a_calm_drive_stays_calm_and_keeps_its_speed_and_distance(tmp_path, kind, waits_s):
    times_s = np.arange(DURATION_S + 1.0)
    updates_s = np.cumsum([0, *np.random.default_rng(1).uniform(*waits_s, DURATION_S)])
    rows, summary = replayed(write(tmp_path, kind, times_s, held(updates_s, times_s, 1.25)))
    assert ("layout" in summary) == (kind == "app's log")
    assert flagged(rows) == []
    assert not any(summary["harsh_events"].values())
    assert all(row["speed_kmh"] for row in rows)
    true_km = swinging_kmh(times_s, 1.25).mean() * DURATION_S / 3600
    assert summary["distance_km"] == pytest.approx(true_km, rel=0.03)
    assert any("held between updates" in note for note in summary["notes"])


def test_a_log_too_slow_to_show_an_event_does_not_claim_that_it_had_none(tmp_path):
    times_s = np.arange(DURATION_S + 1.0)
    _, summary = replayed(write(tmp_path, "app's log", times_s, held(times_s[::4], times_s, 1.25)))
    assert summary["harsh_events"]["braking"] is None


def test_calm_stretches_between_long_holds_do_not_make_the_event_rate_known(tmp_path):
    times_s = np.arange(DURATION_S + 1.0)
    kmh = held(times_s[::4], times_s, 1.25)
    kmh[100:] = kmh[100] + times_s[100:] % 2
    _, summary = replayed(write(tmp_path, "app's log", times_s, kmh))
    assert summary["harsh_events"]["braking"] is None
    assert summary["valid_share"]["events"] == 0


def test_a_steady_speed_before_a_stop_is_no_sign_of_a_slow_logger(tmp_path):
    each_second_kmh = [0, 5, 10, 15, 20, *range(22, 80, 2), *[80] * 20, 58, 36, 14, *[0] * 8]
    kmh = np.repeat(each_second_kmh, 5)
    _, summary = replayed(write(tmp_path, "app's log", np.arange(len(kmh)) / 5, kmh))
    assert any("held" in note for note in summary["notes"])
    assert summary["harsh_events"]["braking"] == 1


@pytest.mark.parametrize(("mps2", "is_harsh"), [(2.5, False), (4.2, True)])
def test_two_updates_within_one_second_are_not_one_second_s_change(tmp_path, mps2, is_harsh):
    times_s, updates_s = np.arange(0, 120, 0.1), np.arange(0, 120, 0.9)
    rows, _ = replayed(write(tmp_path, "app's log", times_s, held(updates_s, times_s, mps2)))
    assert len(flagged(rows)) > 40 if is_harsh else flagged(rows) == []


@pytest.mark.parametrize("kind", HEADERS)
def test_a_hard_stop_from_a_steady_speed_is_no_hold(tmp_path, kind):
    kmh = np.tile([*[70.0] * 8, 45, 20, 19, 20, *range(25, 70, 5)], 20)
    rows, summary = replayed(write(tmp_path, kind, range(len(kmh)), kmh))
    assert (len(flagged(rows)), summary["harsh_events"]["braking"]) == (40, 20)
    assert not any("held" in note for note in summary["notes"])


def test_a_hole_in_a_held_log_stays_a_hole(tmp_path):
    times_s = np.arange(DURATION_S + 1.0)
    kmh = held(times_s[::3], times_s, 1.25)
    kmh[100:130] = np.nan
    rows, _ = replayed(write(tmp_path, "drive CSV", times_s, kmh))
    assert [int(row["time_s"]) for row in rows if not row["speed_kmh"]] == [*range(102, 130)]


def test_a_twizy_does_not_outrun_a_sports_car(shared_data):
    path = shared_data / "twizy-speed-limits/T3_05_25_2021_1.csv.gz"
    assert flagged(replayed(path)[0]) == []
    assert any("held" in note for note in read_drive(path).notes)
