"""Finds the road that the car is on, fix by fix, without looking ahead.

A Viterbi search over the roads within reach, with one more state for "on no mapped road". A cost
is a negative log likelihood, and only differences matter. GPS error drifts slowly, so the same
offset from a road, fix after fix, counts as little more evidence than it did the first time:
otherwise a few seconds of drift would outweigh knowing which road the car drove onto.
"""

from heapq import heappop, heappush
from math import cos, hypot, inf, radians
from typing import NamedTuple

from edge_app.core.geometry import METRES_PER_DEGREE, Place, offset_m
from edge_app.speed_map.roads import Edge, Node, RoadMap
from edge_app.speed_map.tiles import REACH_M, UNITS_PER_DEGREE, UNKNOWN

OFFSET_SIGMA_M = 7.0  # GPS error, the map's, and the lane's distance from the centre line.
OFFSET_KEPT = 0.8  # The share of an offset that is still there at the next fix.
DRIFT_SIGMA_M = 4.5
FAR_FROM_M, FAR_SIGMA_M = 15.0, 6.0  # Beyond this, even a steady offset suggests another road.
HEADING_SIGMA_DEG = 25.0
WORST_HEADING_COST = 8.0
DETOUR_M_PER_COST = 6.0
OFF_MAP_COST = 3.0  # For each fix.
CROSSING_COST = 7.0  # For leaving the mapped roads, and again for joining them.
# Every rival with another limit must cost this much more, or the limit is unknown.
CERTAINTY = 2.0
GUESSES_KEPT = 12
LONGEST_STEP_M = 300.0


class Guess(NamedTuple):
    cost: float
    edge: Edge
    along_m: float
    east_m: float  # From the fix to the nearest point of the edge.
    north_m: float


class Matcher:
    def __init__(self, roads: RoadMap) -> None:
        self._roads = roads
        self._place: Place | None = None
        self._guesses: list[Guess] = []
        self._off_map_cost = 0.0

    def limit(self, place: Place, heading_deg: float | None) -> int:
        """Moves on to the next fix. Gives the limit there, as the file codes it."""
        step_m = inf if self._place is None else hypot(*offset_m(self._place, place))
        if step_m > LONGEST_STEP_M:
            self._guesses, self._off_map_cost = [], 0.0
        joining_cost = self._off_map_cost + (CROSSING_COST if self._guesses else 0)
        leaving_cost = self._guesses[0].cost + CROSSING_COST if self._guesses else inf
        routes = [(g, self._routes_m(g, step_m + REACH_M)) for g in self._guesses]
        guesses = []
        for new in self._candidates(place, heading_deg):
            cost = joining_cost + _squared(hypot(new.east_m, new.north_m), OFFSET_SIGMA_M)
            for old, routes_m in routes:
                cost = min(cost, old.cost + _step_cost(old, new, routes_m, step_m))
            guesses.append(new._replace(cost=new.cost + cost))
        guesses.sort()
        off_map_cost = min(self._off_map_cost, leaving_cost) + OFF_MAP_COST
        best_cost = min(guesses[0].cost, off_map_cost) if guesses else off_map_cost
        self._place, self._off_map_cost = place, off_map_cost - best_cost
        self._guesses = [g._replace(cost=g.cost - best_cost) for g in guesses[:GUESSES_KEPT]]
        limits = {g.edge.limit for g in guesses if g.cost < best_cost + CERTAINTY}
        return limits.pop() if len(limits) == 1 and self._off_map_cost >= CERTAINTY else UNKNOWN

    def _candidates(self, place: Place, heading_deg: float | None) -> list[Guess]:
        """Each edge within reach, with the cost that does not depend on the way there."""
        north, east = place[0] * UNITS_PER_DEGREE, place[1] * UNITS_PER_DEGREE
        north_scale = METRES_PER_DEGREE / UNITS_PER_DEGREE
        east_scale = north_scale * cos(radians(place[0]))
        found = []
        for edge in self._roads.edges_around(place):
            x, y = (edge.start[1] - east) * east_scale, (edge.start[0] - north) * north_scale
            if hypot(x, y) > edge.length_m + REACH_M:
                continue
            dx = (edge.end[1] - edge.start[1]) * east_scale
            dy = (edge.end[0] - edge.start[0]) * north_scale
            share = min(1.0, max(0.0, -(x * dx + y * dy) / (dx * dx + dy * dy or 1)))
            x, y = x + share * dx, y + share * dy
            if (distance_m := hypot(x, y)) > REACH_M:
                continue
            cost = _squared(max(0.0, distance_m - FAR_FROM_M), FAR_SIGMA_M)
            if heading_deg is not None:
                turn_deg = (heading_deg - edge.bearing_deg + 180) % 360 - 180
                cost += min(WORST_HEADING_COST, _squared(turn_deg, HEADING_SIGMA_DEG))
            found.append(Guess(cost, edge, share * edge.length_m, x, y))
        return found

    def _routes_m(self, guess: Guess, farthest_m: float) -> dict[Node, float]:
        """How far it is by road to each node ahead."""
        routes_m: dict[Node, float] = {}
        frontier = [(guess.edge.length_m - guess.along_m, guess.edge.end)]
        while frontier:
            route_m, node = heappop(frontier)
            if route_m <= farthest_m and node not in routes_m:
                routes_m[node] = route_m
                for edge in self._roads.edges_leaving(node):
                    heappush(frontier, (route_m + edge.length_m, edge.end))
        return routes_m


def _step_cost(old: Guess, new: Guess, routes_m: dict[Node, float], step_m: float) -> float:
    if new.edge == old.edge:
        route_m = new.along_m - old.along_m
    elif new.edge.start in routes_m:
        route_m = routes_m[new.edge.start] + new.along_m
    else:
        return inf
    drift_m = hypot(new.east_m - OFFSET_KEPT * old.east_m, new.north_m - OFFSET_KEPT * old.north_m)
    return abs(route_m - step_m) / DETOUR_M_PER_COST + _squared(drift_m, DRIFT_SIGMA_M)


def _squared(error: float, sigma: float) -> float:
    return (error / sigma) ** 2 / 2
