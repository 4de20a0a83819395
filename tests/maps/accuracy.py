"""Scores the matcher on synthetic drives along an extract's roads.

    python tests/maps/accuracy.py EXTRACT...

prints the figures in docs/speed-limits.md, which also describes the method.
"""

import sys
import time
from collections import Counter, defaultdict
from contextlib import closing
from itertools import pairwise
from math import hypot, inf
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from edge_app.core.geometry import bearing_deg, moved, offset_m
from edge_app.core.samples import Position, Speed, SpeedLimit
from edge_app.core.units import SECOND_NS
from edge_app.speed_map.limits import MapLimits
from edge_app.speed_map.roads import RoadMap, place_of
from fleet_app.maps.build import build_map
from fleet_app.maps.extract import read_roads
from fleet_app.maps.tags import directions

# Metres on each axis: a drift and its time constant in seconds, then fix-to-fix noise.
SKIES = {"open": (3.0, 30.0, 0.7), "poor": (8.0, 15.0, 2.0)}
USUAL_KMH = {"motorway": 120, "trunk": 90, "primary": 70, "secondary": 60, "tertiary": 55}
RARELY_TAKEN = ("service", "track")
ROUTE_M = 4000
LANE_OFFSET_M = 1.75
TTL_NS = 3 * SECOND_NS // 2


def network(extract, scratch):
    """For each node, the ways out of it: (next node, limit, kind of road)."""
    leaving = defaultdict(list)
    for road in read_roads(extract, scratch):
        for way, nodes in zip(directions(road.tags), (road.nodes, road.nodes[::-1]), strict=True):
            for a, b in pairwise(nodes if way else ()):
                if a and b and a != b:
                    leaving[a].append((b, way.limit_kmh, road.tags["highway"]))
    return dict(leaving)


def route(leaving, start, random):
    """A random walk that prefers going straight on, and real roads to tracks and driveways."""
    node, before, heading, length_m, legs = start, None, None, 0, []
    while length_m < ROUTE_M and (ways := [w for w in leaving.get(node, ()) if w[0] != before]):
        spans = [offset_m(place_of(node), place_of(way[0])) for way in ways]
        turns = [
            0 if heading is None else abs((bearing_deg(*span) - heading + 180) % 360 - 180)
            for span in spans
        ]
        weights = [
            (1 if turn < 35 else 0.3 if turn < 120 else 0.01) / (5 if w[2] in RARELY_TAKEN else 1)
            for w, turn in zip(ways, turns, strict=True)
        ]
        ((way, span),) = random.choices(list(zip(ways, spans, strict=True)), weights)
        legs.append(way)
        before, node, heading, length_m = node, way[0], bearing_deg(*span), length_m + hypot(*span)
    return legs if length_m > 300 else None


def drive(start, legs, sky, rng):
    """Each second's speed, fix, course and true limit."""
    origin = place_of(start)
    corners = np.array([(0, 0), *(offset_m(origin, place_of(leg[0])) for leg in legs)])
    corners_m = np.r_[0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T))]
    metres = np.arange(corners_m[-1])
    leg_at = np.searchsorted(corners_m, metres, "right") - 1
    # A car rounds the map's corners, over 15 m, and keeps to the right of the centre line.
    x, y = (
        np.convolve(
            np.interp(np.arange(-7, len(metres) + 7), corners_m, axis), [1 / 15] * 15, "valid"
        )
        for axis in corners.T
    )
    course = np.unwrap(np.arctan2(np.gradient(x), np.gradient(y)))
    x, y = x + LANE_OFFSET_M * np.cos(course), y - LANE_OFFSET_M * np.sin(course)
    cruise = [min(limit or USUAL_KMH.get(kind, 35), 140) / 3.6 for _, limit, kind in legs]
    mps = np.minimum(np.array(cruise)[leg_at], np.sqrt(2.5 / (abs(np.gradient(course)) + 1e-9)))
    for order in (slice(None), slice(None, None, -1)):  # At most 2 m/s2, up or down.
        mps[order] = np.sqrt(np.minimum.accumulate(mps[order] ** 2 - 4 * metres) + 4 * metres)
    mps = np.maximum(mps, 2)
    seconds = np.cumsum(1 / mps)
    drift_m, drift_s, white_m = SKIES[sky]
    kept, drift = np.exp(-1 / drift_s), rng.normal(0, drift_m, 2)
    for at in np.searchsorted(seconds, np.arange(int(seconds[-1]))):
        drift = kept * drift + rng.normal(0, drift_m * np.sqrt(1 - kept**2), 2)
        east_m, north_m = np.array([x[at], y[at]]) + drift + rng.normal(0, white_m, 2)
        heading = np.degrees(course[at] + rng.normal(0, 0.02 + 0.1 * drift_m / mps[at])) % 360
        place = moved(origin, float(east_m), float(north_m))
        yield float(mps[at] * 3.6), place, float(heading), legs[leg_at[at]][1]


def nearest_limit(roads, place):
    """What a look-up with no heading and no memory would say."""

    def distance_m(edge):
        (x, y), (x2, y2) = (offset_m(place, place_of(node)) for node in edge[:2])
        share = min(1, max(0, -(x * (x2 - x) + y * (y2 - y)) / edge.length_m**2))
        return hypot(x + share * (x2 - x), y + share * (y2 - y))

    edge = min(roads.edges_around(place), key=distance_m, default=None)
    return {0: None, 0xFFFE: inf}.get(edge.limit, edge.limit / 100) if edge else None


def drives(leaving, sky, count):
    random, rng, nodes = Random(1), np.random.default_rng(1), list(leaving)
    starts = [n for n in nodes if any(way[2] not in RARELY_TAKEN for way in leaving[n])]
    while count:
        if legs := route(leaving, start := random.choice(starts), random):
            count -= 1
            yield list(drive(start, legs, sky, rng))


def matched(map_file, seconds, with_heading, times_s):
    with closing(MapLimits(map_file)) as limits:
        for n, (kmh, place, heading, _) in enumerate(seconds):
            fix = Position(n * SECOND_NS, "gps", *place, TTL_NS, heading if with_heading else None)
            began_s = time.thread_time()
            *_, said = limits.add_to([Speed(fix.t_ns, "gps", kmh, TTL_NS), fix])
            times_s.append(time.thread_time() - began_s)
            assert isinstance(said, SpeedLimit)
            yield inf if said.unlimited else said.limit_kmh


def score(all_drives, answer):
    """Shares of the seconds on roads with a limit; `borrowed`, of those on roads without."""
    tally = Counter()
    for seconds in all_drives:
        for (*_, truth), said in zip(seconds, answer(seconds), strict=True):
            if truth is None:
                tally["blank" if said is None else "borrowed"] += 1
            elif said is None:
                tally["unknown"] += 1
            else:
                tally["right" if said == truth or abs(said - truth) < 0.01 else "wrong"] += 1
    limited = tally["right"] + tally["unknown"] + tally["wrong"]
    shares = {name: tally[name] / limited for name in ("right", "unknown", "wrong")}
    return shares | {"borrowed": tally["borrowed"] / (tally["borrowed"] + tally["blank"])}


def report(extract, scratch):
    def show(name, shares):
        print(f"  {name:26}", "  ".join(f"{key} {share:6.2%}" for key, share in shares.items()))

    map_file, times_s, began_s = scratch / "map", [], time.process_time()
    tally = build_map(extract, map_file)
    print(f"{extract.name}: {tally}, {time.process_time() - began_s:.2f} s of CPU")
    leaving = network(extract, scratch)
    for sky in SKIES:
        sample = list(drives(leaving, sky, 150))
        show(f"{sky} sky", score(sample, lambda s: matched(map_file, s, True, times_s)))
        show("  without the course", score(sample, lambda s: matched(map_file, s, False, [])))
        with closing(RoadMap(map_file)) as roads:
            show("  nearest road", score(sample, lambda s: [nearest_limit(roads, f[1]) for f in s]))
    median, p99, worst = np.percentile(times_s, [50, 99, 100]) * 1000
    print(f"  {len(times_s):,} look-ups: median {median:.2f}, p99 {p99:.2f}, most {worst:.1f} ms")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with TemporaryDirectory() as folder:
            report(Path(name), Path(folder))
