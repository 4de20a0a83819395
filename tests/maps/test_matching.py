import sqlite3
from contextlib import closing
from itertools import pairwise
from math import dist, inf
from random import Random

import pytest
from maps import accuracy
from maps.streets import ORIGIN, build, road

from edge_app.core.geometry import bearing_deg, moved
from edge_app.core.samples import Note, Position, Speed, SpeedLimit
from edge_app.core.units import SECOND_NS
from edge_app.speed_map.limits import MapLimits
from edge_app.speed_map.roads import MapError
from fleet_app.maps.build import build_map

MAIN = road((-900, 0), (0, 0), (900, 0), maxspeed="100")


def along(*corners, step_m=15):
    for a, b in pairwise(corners):
        for n in range(steps := round(dist(a, b) / step_m)):
            east_m, north_m = b[0] - a[0], b[1] - a[1]
            point = a[0] + east_m * n / steps, a[1] + north_m * n / steps
            yield point, bearing_deg(east_m, north_m)


def run(map_file, track, rate_hz=1, course=True, speed_kmh=None, origin=ORIGIN):
    samples = []
    for n, (point, heading_deg) in enumerate(track):
        t_ns, place = n * SECOND_NS // rate_hz, moved(origin, *point)
        if speed_kmh is not None:
            samples.append(Speed(t_ns, "gps", speed_kmh))
        samples.append(Position(t_ns, "gps", *place, heading_deg=heading_deg if course else None))
    with closing(MapLimits(map_file)) as limits:
        return list(limits.add_to(samples))


def limits_kmh(*args, **options):
    found = [s for s in run(*args, **options) if isinstance(s, SpeedLimit)]
    return [inf if limit.unlimited else limit.limit_kmh for limit in found]


@pytest.mark.parametrize("course", [True, False])
def test_a_bridge_does_not_lend_its_limit(tmp_path, course):
    map_file = build(tmp_path, MAIN, road((300, -200), (300, 200), maxspeed="30", bridge="yes"))

    assert set(limits_kmh(map_file, along((0, 4), (600, 4)), course=course)[1:]) == {100}
    assert set(limits_kmh(map_file, along((304, -150), (304, 150)), course=course)[1:]) == {30}


def test_a_side_road_neither_lends_a_limit_nor_borrows_one(tmp_path):
    map_file = build(tmp_path, MAIN, road((0, 0), (0, 300), highway="residential"))

    turning = limits_kmh(map_file, along((-100, 0), (0, 0), (0, 100), step_m=10))

    assert set(limits_kmh(map_file, along((-150, 6), (150, 6)))) == {100}
    assert (set(turning[:10]), set(turning[11:])) == ({100}, {None})


def test_the_other_carriageway_does_not_lend_its_limit_even_when_nearer(tmp_path):
    map_file = build(
        tmp_path,
        road((-900, 0), (900, 0), highway="motorway", maxspeed="none"),
        road((900, 12), (-900, 12), highway="motorway", maxspeed="50 mph"),
    )

    assert set(limits_kmh(map_file, along((-800, 10), (800, 10)))[1:]) == {inf}
    assert set(limits_kmh(map_file, along((800, 2), (-800, 2)))[1:]) == {80.47}


def test_drifting_towards_a_parallel_service_road_never_gives_its_limit(tmp_path):
    map_file = build(tmp_path, MAIN, road((0, 14), (800, 14), highway="service", maxspeed="30"))

    found = limits_kmh(map_file, along((-300, 0), (0, 0), (200, 11), (600, 11), (800, 0)))

    assert set(found) == {100}


def test_a_car_that_took_the_service_road_keeps_its_limit_when_drifting_back(tmp_path):
    service = road((0, 0), (20, 16), (800, 16), highway="service", maxspeed="30")
    track = along((-100, 0), (0, 0), (20, 16), (200, 16), (300, 6), (500, 6), step_m=10)

    assert set(limits_kmh(build(tmp_path, MAIN, service), track)[18:]) == {30}


def test_starting_between_two_roads_is_unknown(tmp_path):
    map_file = build(tmp_path, MAIN, road((0, 14), (800, 14), maxspeed="30"))

    assert set(limits_kmh(map_file, along((100, 7), (700, 7)))) == {None}


def test_off_the_roads_or_on_a_footpaths_line_there_is_no_limit_until_back(tmp_path):
    map_file = build(tmp_path, MAIN, road((0, 0), (0, 300), highway="footway", maxspeed="10"))

    found = limits_kmh(map_file, along((-90, 0), (0, 0), (0, 150), (90, 150), (90, 0), (300, 0)))

    assert (found[5], set(found[8:32]), set(found[36:])) == (100, {None}, {100})


def test_a_limit_changes_with_the_road_and_with_the_direction(tmp_path):
    village = road((900, 0), (1500, 0), maxspeed_forward="50", maxspeed_backward="70")

    found = limits_kmh(build(tmp_path, MAIN, village), along((750, 0), (1200, 0), (1000, 0)))

    assert (set(found[:10]), set(found[11:30]), set(found[35:])) == ({100}, {50}, {70})
    assert 50 not in found[31:]


@pytest.mark.parametrize("origin", [(0, 0), (-33.86, -70.65), (78.2, 15.6), (-16.8, 179.9)])
def test_one_long_piece_is_found_in_every_tile_that_it_passes(tmp_path, origin):
    map_file = build(tmp_path, road((-3000, -2000), (3000, 2000), maxspeed="80"), origin=origin)

    found = limits_kmh(map_file, along((-3000, -1990), (2990, 2000)), origin=origin)

    assert set(found) == {80}


def test_noisy_10_hz_positions_give_a_direction_and_a_limit_that_never_lapses(tmp_path):
    noise = Random(1)
    map_file = build(tmp_path, road((0, 0), (900, 0), maxspeed="50", maxspeed_backward="70"))
    track = [((x / 2 + noise.gauss(0, 0.7), noise.gauss(0, 0.7)), None) for x in range(100, 700)]

    found = [s for s in run(map_file, track, rate_hz=10) if isinstance(s, SpeedLimit)]

    assert {limit.limit_kmh for limit in found[3:]} == {50}
    assert all(b.t_ns - a.t_ns < a.ttl_ns for a, b in pairwise(found))
    assert len(found) < 90


def test_a_standing_car_keeps_its_limit_while_its_position_wanders(tmp_path):
    map_file = build(tmp_path, MAIN, road((100, -99), (100, 99), maxspeed="30"))
    track = [((80, 0), 90), *(((100, north_m), None) for north_m in (0, 7, 14, 7, 14))]

    assert set(limits_kmh(map_file, track, speed_kmh=0)) == {100}


def test_a_position_stuck_while_driving_loses_its_limit(tmp_path):
    found = limits_kmh(build(tmp_path, MAIN), [((80, 0), 90)] * 6, speed_kmh=80)

    assert (found[0], found[-1]) == (100, None)


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda data: b"", "no SafeGap map"),
        (lambda data: b"<osm/>" * 999, "no SafeGap map"),
        (lambda data: data[:5000], "damaged"),
        (lambda data: data.replace(b"format_version1", b"format_version9"), "has map format 9"),
    ],
)
def test_a_file_that_is_no_usable_map_is_refused(tmp_path, damage, expected):
    map_file = build(tmp_path, MAIN)
    map_file.write_bytes(damage(map_file.read_bytes()))

    with pytest.raises(MapError, match=expected):
        MapLimits(map_file)


def test_a_damaged_tile_is_unknown_is_said_once_and_spares_the_rest(tmp_path):
    map_file = build(tmp_path, MAIN)
    with closing(sqlite3.connect(map_file)) as db, db:
        db.execute("UPDATE tiles SET pieces = x'00' WHERE id % 131072 = 2875")  # East of ORIGIN.

    samples = run(map_file, along((-300, 0), (800, 0)))

    found = [s.limit_kmh for s in samples if isinstance(s, SpeedLimit)]
    assert (found[0], found[30], found[-1]) == (100, None, 100)
    assert [(s.source, "damaged" in s.text) for s in samples if isinstance(s, Note)] == [
        ("map", True)
    ]


@pytest.mark.parametrize("name", ["andorra.osm.pbf", "north-bayreuth.osm.gz"])
def test_noisy_drives_along_real_roads_are_rarely_given_a_wrong_limit(shared_data, tmp_path, name):
    extract, map_file = shared_data / "osm" / name, tmp_path / "map"
    build_map(extract, map_file)
    drives = accuracy.drives(accuracy.network(extract, tmp_path), "poor", 25)

    shares = accuracy.score(drives, lambda seconds: accuracy.matched(map_file, seconds, True, []))

    assert shares["right"] > 0.9
    assert max(shares["wrong"], shares["borrowed"]) < 0.01
