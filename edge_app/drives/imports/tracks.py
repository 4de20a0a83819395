"""GPX tracks, NMEA logs and enviroCar's GeoJSON."""

import io
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from math import nan
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse

from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from edge_app.drives.imports.headings import HeadingError, heading_of, pick_columns
from edge_app.drives.imports.log import GPS_SPEED, SEGMENT, Log
from edge_app.drives.imports.sources import as_text, read_whole
from edge_app.drives.imports.stamps import Days, Stamps
from edge_app.sensors.nmea import SENTENCE, WEEK_CYCLE
from edge_app.sensors.nmea_fields import Report, parse

# Only these define <speed>, in m/s. Other extensions use the name with units of their own.
SPEED_SCHEMAS = ("topografix.com/GPX/1/0", "garmin.com/xmlschemas/TrackPointExtension")


def read_gpx(path: Path) -> Log:
    log, stamps = Log(path, "GPX"), Stamps()
    segments: list[list[tuple[float, dict[str, float]]]] = [[]]
    for number, element in enumerate(_track_elements(log), 1):
        if element.tag.endswith("trkseg"):
            segments.append([])
            continue
        time_s = stamps.seconds(element.findtext("{*}time", ""))
        try:
            if time_s is None:
                raise ValueError("it has no time")
            segments[-1].append((time_s, _gpx_readings(element)))
        except ValueError as error:
            log.leave_out("track points", f"point {number} cannot be used, as {error}")
    end_s = float("-inf")
    for number, points in enumerate(sorted(filter(None, segments), key=lambda s: s[0][0])):
        later = [point for point in points if point[0] >= end_s]
        if overlap := len(points) - len(later):
            log.notes.append(f"points left out as another track covers their time: {overlap:,}")
        for time_s, readings in later:
            log.add(time_s, readings | {SEGMENT: number})
        end_s = later[-1][0] if later else end_s
    log.settle_faults("export the recorded track with its times, not a planned route")
    if not log.times_s:
        raise log.error("it has no track points; export a recorded track, not a route or places")
    log.labels[GPS_SPEED] = "speed"
    log.unix_s_at_zero, log.stamp = 0.0 if stamps.is_utc else None, stamps.first
    return log


def _track_elements(log: Log) -> Iterator[Element]:
    """Each point, and each segment as it ends."""
    data = read_whole(log.path, log.notes).lstrip()
    if b"<!ENTITY" in data:
        raise log.error("it defines XML entities, which GPX has no use for; export it again")
    has_points = False
    try:
        for _, element in iterparse(io.BytesIO(data)):
            if element.tag.endswith(("trkpt", "trkseg")):
                has_points = True
                yield element
                element.clear()
    except (ParseError, LookupError, ValueError) as error:
        if not has_points:
            raise log.error(f"its XML is damaged ({error}); export it again") from None
        log.notes.append(f"its XML is damaged or cut short ({error}); it was read up to there")


def _gpx_readings(point: Element) -> dict[str, float]:
    readings = _place(point.get("lat", "nan"), point.get("lon", "nan"))
    for child in point.iter():
        if child.tag.endswith("}speed") and any(schema in child.tag for schema in SPEED_SCHEMAS):
            readings[GPS_SPEED] = float(child.text or nan) * KMH_PER_MPS
    return readings


def _place(latitude: str | float, longitude: str | float) -> dict[str, float]:
    if not (abs(float(latitude)) <= 90 and abs(float(longitude)) <= 180):
        raise ValueError("its position is missing or out of range")
    return {"latitude": float(latitude), "longitude": float(longitude)}


def read_nmea(path: Path) -> Log:
    log, days, now = Log(path, "NMEA"), Days(), datetime.now(UTC)
    for fix in _nmea_fixes(log):
        clock_s = (fix.time_ns or 0) / SECOND_NS
        time_s = days.seconds(clock_s, str(fix.day or ""))
        # Old firmware is 1024 weeks out, so a date that old proves nothing.
        if log.unix_s_at_zero is None and fix.day and now - WEEK_CYCLE < fix.day <= now:
            log.unix_s_at_zero = fix.day.timestamp() + clock_s - time_s
        speed = {} if fix.speed_kmh is None else {GPS_SPEED: fix.speed_kmh}
        log.add(time_s, speed | (_place(*fix.place) if fix.place else {}))
    log.labels[GPS_SPEED] = "GPS speed"
    return log


def _nmea_fixes(log: Log) -> list[Report]:
    """The sentences of one fix share a time, but for VTG, which joins the fix before it."""
    fixes: list[Report] = []
    refused, has_fix = 0, False
    for match in SENTENCE.finditer(read_whole(log.path, log.notes)):
        try:
            report = parse(match[0].decode("ascii"))
        except ValueError:
            refused += 1
            continue
        if report.kind != "VTG":
            has_fix = report.has_fix and report.time_ns is not None
        if not (has_fix and report.has_fix):
            continue
        if not fixes or report.time_ns not in (None, fixes[-1].time_ns):
            fixes.append(report)
        elif report.kind == "RMC":
            fixes[-1] = report
        elif fixes[-1].speed_kmh is None:
            fixes[-1] = fixes[-1]._replace(speed_kmh=report.speed_kmh)
    if not fixes:
        raise log.error(
            f"no RMC or GGA sentence has both a GPS fix and a good checksum ({refused:,} damaged); "
            "record again under open sky"
        )
    if refused:
        log.notes.append(f"damaged sentences left out: {refused:,}")
    return fixes


def read_envirocar(path: Path) -> Log:
    log, stamps = Log(path, "enviroCar"), Stamps()
    try:
        features = list(json.load(as_text(read_whole(path, log.notes)))["features"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise log.error(f"it is no whole enviroCar track ({error}); download it again") from None
    points = []
    for number, feature in enumerate(features, 1):
        try:
            points.append(_envirocar_point(feature, stamps))
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            log.leave_out("points", f"point {number} cannot be read ({error!r})")
    names = dict.fromkeys(name for _, _, values in points for name in values)
    try:
        picks = pick_columns([heading_of(place, name) for place, name in enumerate(names)], {})
    except HeadingError as error:
        raise log.error(str(error)) from None
    for time_s, place, values in points:
        readings = {k: values.get(p.heading.text, nan) * p.scale for k, p in picks.items()}
        log.add(time_s, readings | place)
    log.settle_faults("download the track again, as JSON")
    log.labels = {key: pick.heading.text for key, pick in picks.items()}
    log.unix_s_at_zero, log.stamp = 0.0 if stamps.is_utc else None, stamps.first
    return log


def _envirocar_point(
    feature: Any, stamps: Stamps
) -> tuple[float, dict[str, float], dict[str, float]]:
    properties = feature["properties"]
    time_s = stamps.seconds(properties["time"])
    if time_s is None:
        raise ValueError("no time")
    values = {
        f"{name} ({reading.get('unit', '')})": float(reading["value"])
        for name, reading in properties.get("phenomenons", {}).items()
        if reading.get("value") is not None
    }
    if not feature.get("geometry"):
        return time_s, {}, values
    longitude, latitude, *_ = feature["geometry"]["coordinates"]
    return time_s, _place(latitude, longitude), values
