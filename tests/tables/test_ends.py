"""A drive north at 54 km/h, with something in its middle, 3 km from either end."""

import random

import pytest

from edge_app.drives.files import read_drive
from fleet_app.tables.derive import derive_tables
from fleet_app.tables.rates import MEASURES, rates_and_scores

METRES_PER_DEGREE = 111_195


def nearest_shown_m(tmp_path, middle, has_speed=True):
    """`middle` has seconds, metres and km/h from the stop, and the drive goes on from its last."""
    end_s, end_m, _ = middle[-1]
    rows = [(s, 15 * s, 54) for s in range(-200, 0)] + middle
    rows += [(end_s + s, end_m + 15 * s, 54) for s in range(1, 201)]
    path = tmp_path / "two.csv"
    lines = [f"Time,Lat,Lon{',Speed (km/h)' * has_speed}"]
    for s, m, kmh in rows:
        clock = f"{(18 + s // 3600) % 24}:{s // 60 % 60}:{s % 60}"
        lines.append(f"{clock},{50 + m / METRES_PER_DEGREE},8" + f",{kmh}" * has_speed)
    path.write_text("\n".join(lines) + "\n")
    tables = derive_tables(read_drive(path), path)
    places = (r for t in (tables.rows, tables.events, tables.passes) for r in t.to_pylist())
    shown = [r["latitude"] for r in places if r["latitude"] and not r["near_end"]]
    return min(abs(latitude - 50) * METRES_PER_DEGREE for latitude in shown)


def jitter():
    rng = random.Random(1)
    return [(s, rng.gauss(0, 4), rng.uniform(0, 4)) for s in range(400)]


STAYS = {
    "a hole": [(0, 0, 0), (600, 0, 0)],
    "a day at work": [(0, 0, 0), (5 * 3600, 0, 0)],
    "a night, which sets the clock back": [(0, 0, 0), (14 * 3600, 0, 0)],
    "idling": [(s, 0, 0) for s in range(300)],
    "jitter": jitter(),
}


@pytest.mark.parametrize("has_speed", [True, False])
@pytest.mark.parametrize("name", STAYS)
def test_a_stay_is_hidden_like_an_end(tmp_path, name, has_speed):
    assert 299 < nearest_shown_m(tmp_path, STAYS[name], has_speed) < 500


@pytest.mark.parametrize(
    "middle", [[(s, 0, 0) for s in range(150)], [(s, s / 2, 1.8) for s in range(900)]]
)
def test_a_red_light_and_a_creeping_jam_are_shown(tmp_path, middle):
    assert nearest_shown_m(tmp_path, middle) < 1


@pytest.mark.parametrize(("gap_km", "total"), [(0.4, 100), (8, (6.25 + 300) / 4)])
def test_a_score_on_little_of_the_distance_stays_out_of_the_total(gap_km, total):
    sums = {m.amount: 0 for m in MEASURES} | {m.coverage: 16 for m in MEASURES}
    figures = rates_and_scores(sums | {"gap_km": gap_km, "tailgating_km": gap_km})
    assert (figures["tailgating_score"], figures["total_score"]) == (6.25, total)
