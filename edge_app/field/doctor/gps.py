"""The GPS receiver and the map. No finding says where the car is."""

from contextlib import closing
from pathlib import Path

from edge_app.config import Config
from edge_app.core.samples import Clock, Position
from edge_app.field.doctor.finding import Finding, failed, from_message, passed, warned
from edge_app.field.doctor.ports import WIRING
from edge_app.field.doctor.watch import Heard
from edge_app.sensors.nmea import FROZEN, NO_FIX
from edge_app.speed_map.roads import REBUILD, MapError, RoadMap


def check_gps(heard: Heard) -> Finding:
    positions = heard.all(Position)
    if FROZEN in heard.notes:
        return failed("gps", FROZEN, "unplug it and plug it in again, or replace it")
    if heard.notes[-1:] == [NO_FIX] and len(positions) < 2:
        fix = "that is usual indoors; give it a view of the sky, and check again outside"
        return warned("gps", "sends readable sentences, but has no fix", fix)
    if not positions:
        return heard.nothing("gps", WIRING["gps"])
    finding = passed("gps", "has a fix and the date")
    if not heard.all(Clock):
        fix = "turn its RMC sentence on, or replace it if it is too old to know the year"
        finding = warned("gps", "has a fix, but no believable date", fix)
    elif NO_FIX in heard.notes:  # A fix that comes and goes says nothing of the link's rate.
        return warned("gps", "has a fix only now and then", "check again under open sky")
    return heard.timed(finding, Position, positions[-1].ttl_ns, WIRING["gps"])


def check_map(config: Config, gps: Heard) -> Finding:
    assert config.map
    try:
        with closing(RoadMap(Path(config.map.file))) as roads:
            if not config.gps:
                return failed("map", "is of no use without a position", "add [gps]")
            if not (positions := gps.all(Position)):
                return passed("map", "opens; with no fix, its area is not checked")
            if roads.edges_around((positions[-1].latitude, positions[-1].longitude)):
                return passed("map", "opens, and has roads around here")
    except MapError as error:
        return from_message("map", "FAIL", error, REBUILD)
    return warned("map", "has no road around here", "build it for this area with `safegap map`")
