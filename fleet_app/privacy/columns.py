"""What each exported column means, for a reader who has no other documentation."""

from collections.abc import Iterable

import pyarrow as pa

from fleet_app.tables.schema import SCHEMAS

ROWS = {
    "trips": "a trip",
    "rows": "a second",
    "intervals": "30 seconds",
    "alerts": "an alert",
    "events": "a harsh manoeuvre",
    "moments": "a tenth of a second, from 15 s before an alert that was due to 5 s after",
    "passes": "a pass through a 250 m square, away from the trip's ends",
}
HARSH = ("acceleration", "braking", "cornering")
# By `table.column` where a name means something else in one table.
MEANINGS = {
    "trip": "The trip's name, the same in every table",
    "participant": "The driver's pseudonym",
    "phase": "The trial's phase when the trip began",
    "unit": "The unit that recorded it",
    "vehicle": "The car's code",
    "consent_version": "The consent form that the driver signed",
    "file": "The log's file name",
    "origin": "unit, or import",
    "timezone": "The driver's time zone",
    "number": "The unit's count of its trips",
    "start_utc": "When the trip began, in UTC",
    "ended": "How the trip ended",
    "software": "The version of SafeGap on the unit",
    "model_sha256": "The hash of the CNN",
    "notes": "What the log's reader noted",
    "valid_share": "Each sensor's share of good seconds, from 0 to 1",
    "duration_s": "The whole trip",
    "driving_s": "Time at 1 km/h or more",
    "distance_km": "Distance while the speed was known",
    "gap_km": "Distance over which tailgating could be seen",
    "limit_km": "Distance with a known speed limit",
    "events_km": "Distance over which harsh acceleration and braking could be seen",
    "cornering_km": "Distance over which harsh cornering could be seen",
    "night_km": "Distance from 00:00 to 05:00 local time",
    "mean_speed_kmh": "Mean speed, with stops",
    "mean_driving_speed_kmh": "Mean speed while moving",
    "mean_gps_speed_kmh": "Mean speed by GPS",
    "max_speed_kmh": "Top speed",
    "tailgating_s": "Time with a gap under 4 m per 15 km/h",
    "tailgating_km": "Distance with a gap under 4 m per 15 km/h",
    "speeding_s": "Time over the limit by more than the unit's tolerance",
    "speeding_km": "Distance over the limit by more than the unit's tolerance",
    "speeding_share": "speeding_s over the driving seconds with a known limit",
    "speeding_excess_kmh": "Mean excess over the limit while speeding",
    "over_limit_kmh": "Mean excess while over the limit at all",
    **{f"harsh_{kind}s": f"Harsh {kind}s at any level" for kind in HARSH},
    "harsh_accelerations_per_100km": "harsh_accelerations per 100 km of events_km",
    "harsh_brakings_per_100km": "harsh_brakings per 100 km of events_km",
    "harsh_cornerings_per_100km": "harsh_cornerings per 100 km of cornering_km",
    "tailgating_km_per_100km": "tailgating_km per 100 km of gap_km",
    "speeding_km_per_100km": "speeding_km per 100 km of limit_km",
    "gap_alerts_per_100km": "gap_alerts per 100 km of gap_km",
    "dangerous_accelerations": "Harsh accelerations over the threshold in README.txt",
    "dangerous_brakings": "Harsh brakings over the threshold in README.txt",
    "alerts_due": "Alerts that sounded, or would have but for the baseline or the mute",
    "alerts_sounded": "Alerts that the driver heard",
    "alerts_marked_wrong": "Alerts that the driver marked as wrong",
    "gap_alerts": "Collision and headway alerts that were due",
    "total_score": "The mean of the known scores, less any with little coverage",
    **{
        f"{kind}_score": f"From 100, the best, to 0: it falls with the {kind} rate"
        for kind in ("tailgating", "speeding", "acceleration", "braking")
    },
    "time_s": "Time since the trip began",
    "start_s": "Its start, as time since the trip began",
    "end_s": "Its end, as time since the trip began",
    "speed_kmh": "The car's speed",
    "gap_m": "Distance to the vehicle ahead",
    "headway_s": "The gap over the speed",
    "accel_mps2": "Acceleration; braking is negative",
    "speed_limit_kmh": "The speed limit",
    "steering_rate_dps": "How fast the steering wheel turned",
    "level": "The headway warning's level; in an interval, the worst",
    "events.level": "low, medium or high",
    "zone": "0 normal, 1 dangerous, 2 avoidable accident; in an interval, the worst",
    "speeding": "Over the limit, with no tolerance",
    "passes.speeding": "Over the limit here by more than the unit's tolerance",
    "tailgating": "A gap under 4 m per 15 km/h",
    "harsh_accel": "This second's label for hard acceleration, which is not a harsh event",
    "harsh_brake": "This second's label for hard braking, which is not a harsh event",
    "harsh_steering": "This second's label for sharp steering",
    "aggressive": "This second's label for aggressive driving",
    "gap_valid": "The gap sensor was working",
    "gap_covered": "Tailgating could be seen",
    "events_covered": "Harsh acceleration and braking could be seen",
    "cornering_covered": "Harsh cornering could be seen",
    "cnn_probability": "The CNN's output for this second's segment, from 0 to 1",
    "latitude": "WGS 84, north positive",
    "longitude": "WGS 84, east positive",
    "near_end": "Within 300 m of the trip's start, its end, or a stay of 4 minutes or more",
    "lead_share": "Share of seconds with a vehicle ahead",
    "gap_covered_share": "Share of seconds in which tailgating could be seen",
    "mean_headway_s": "Mean of the gap over the speed",
    "median_speed_limit_kmh": "Median speed limit",
    **{
        f"harsh_{kind}s_{level}": f"Harsh {kind}s of {level} level that began in the interval"
        for kind in HARSH
        for level in ("low", "medium", "high")
    },
    "mean_sign_warning_level": "Mean of the camera's speed-sign warning level",
    "median_time_of_day": "Median of the camera's day, dusk or night code",
    "median_wipers": "Median of wipers on (1) or off (0)",
    "median_high_beam": "Median of high beam on (1) or off (0)",
    "pedestrian_zone_share": "Share of seconds with a pedestrian in the camera's danger zone",
    "camera_collision_share": "Share of seconds with the camera's collision warning",
    "camera_pedestrian_share": "Share of seconds with the camera's pedestrian warning",
    "alert": "The alert's number within its trip",
    "kind": "What kind it was",
    "reason": "Why it was raised",
    "due": "It sounded, or would have but for the baseline or the mute",
    "sounded": "The driver heard it",
    "silenced": "The baseline phase kept it silent",
    "marked_wrong": "The driver marked it as wrong",
    "measured_by": "The sensor that measured it",
    "peak_mps2": "Its peak acceleration",
    "accel_long_mps2": "Acceleration along the car",
    "accel_lat_mps2": "Acceleration across the car",
    "yaw_rate_dps": "How fast the car turned",
    "brake": "The brake pedal was down",
    "cell": "The square's number",
    "next_cell": "The number of the square that came next",
    "gap_alert": "A collision or headway alert was due here",
    "pedestrian_alert": "A pedestrian alert was due here",
    "lane_alert": "A lane alert was due here",
    **{f"harsh_{kind}": f"A harsh {kind} began here" for kind in HARSH},
}


def describe_columns(tables: Iterable[str]) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {
                "table": table,
                "column": field.name,
                "type": str(field.type),
                "unit": (field.metadata or {}).get(b"unit", b"").decode() or None,
                "description": MEANINGS.get(f"{table}.{field.name}", MEANINGS.get(field.name)),
            }
            for table in tables
            for field in SCHEMAS[table]
        ]
    )
