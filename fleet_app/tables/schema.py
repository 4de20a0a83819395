"""The tables' columns. A name carries its unit, and null is always unknown, never zero."""

from typing import NamedTuple

import pyarrow as pa

FORMAT_VERSION = 1
UNITS = {
    "_per_100km": "1/100 km",
    "_kmh": "km/h",
    "_km": "km",
    "_mps2": "m/s2",
    "_dps": "deg/s",
    "_m": "m",
    "_s": "s",
    "latitude": "deg",
    "longitude": "deg",
}
TEXT, FLAG, COUNT, REAL = pa.string(), pa.bool_(), pa.int32(), pa.float64()
UTC = pa.timestamp("ms", "UTC")


def _schema(*groups: tuple[pa.DataType, str]) -> pa.Schema:
    """Every table says whose trip a row is of, so that one filter finds all of a person's data."""
    fields = []
    for kind, names in ((TEXT, "trip participant phase"), *groups):
        for name in names.split():
            unit = next((unit for end, unit in UNITS.items() if name.endswith(end)), None)
            fields.append(pa.field(name, kind, metadata={"unit": unit} if unit else None))
    return pa.schema(fields, metadata={"safegap_format_version": str(FORMAT_VERSION)})


# `near_end` is true within 300 m of a trip's start, end or stays. Those are hidden by default.
PLACE = (REAL, "latitude longitude"), (FLAG, "near_end")
COVERAGE = "distance_km gap_km limit_km events_km cornering_km"

SCHEMAS: dict[str, pa.Schema] = {
    "trips": _schema(
        (TEXT, "unit vehicle consent_version file origin timezone"),
        (COUNT, "number"),
        (UTC, "start_utc"),
        (TEXT, "ended software model_sha256"),
        (pa.list_(TEXT), "notes"),
        (pa.map_(TEXT, REAL), "valid_share"),
        (REAL, f"duration_s driving_s {COVERAGE} night_km"),
        (REAL, "mean_speed_kmh mean_driving_speed_kmh max_speed_kmh"),
        (REAL, "tailgating_s tailgating_km speeding_s speeding_km speeding_share"),
        (REAL, "speeding_excess_kmh over_limit_kmh"),
        (COUNT, "harsh_accelerations harsh_brakings harsh_cornerings"),
        (REAL, "harsh_accelerations_per_100km harsh_brakings_per_100km harsh_cornerings_per_100km"),
        (REAL, "tailgating_km_per_100km speeding_km_per_100km gap_alerts_per_100km"),
        (FLAG, "dangerous_accelerations dangerous_brakings"),
        (COUNT, "alerts_due alerts_sounded alerts_marked_wrong gap_alerts"),
        (REAL, "total_score tailgating_score speeding_score acceleration_score braking_score"),
    ),
    "rows": _schema(
        (COUNT, "time_s"),
        (REAL, "speed_kmh gap_m headway_s accel_mps2 speed_limit_kmh steering_rate_dps"),
        (COUNT, "level zone"),
        (FLAG, "speeding tailgating harsh_accel harsh_brake harsh_steering aggressive"),
        (FLAG, "gap_valid gap_covered events_covered cornering_covered"),
        (REAL, "cnn_probability"),
        *PLACE,
    ),
    "intervals": _schema(
        (REAL, "start_s end_s"),
        (COUNT, "zone level"),
        (REAL, "lead_share gap_covered_share mean_headway_s mean_speed_kmh mean_gps_speed_kmh"),
        (REAL, "distance_km median_speed_limit_kmh"),
        *(
            (COUNT, f"harsh_{kind}s_low harsh_{kind}s_medium harsh_{kind}s_high")
            for kind in ("acceleration", "braking", "cornering")
        ),
        (REAL, "mean_sign_warning_level median_time_of_day median_wipers median_high_beam"),
        (REAL, "pedestrian_zone_share camera_collision_share camera_pedestrian_share"),
    ),
    "alerts": _schema(
        (COUNT, "alert"),
        (REAL, "time_s end_s"),
        (TEXT, "kind reason"),
        (FLAG, "due sounded silenced marked_wrong"),
        (REAL, "speed_kmh gap_m"),
        *PLACE,
    ),
    "events": _schema(
        (REAL, "start_s end_s"),
        (TEXT, "kind level measured_by"),
        (REAL, "peak_mps2 speed_kmh"),
        *PLACE,
    ),
    # Ten a second around each alert that was due, with a drive CSV's columns.
    "moments": _schema(
        (COUNT, "alert"),
        (REAL, "time_s speed_kmh gap_m"),
        (FLAG, "gap_valid"),
        (REAL, "accel_long_mps2 accel_lat_mps2 yaw_rate_dps"),
        (FLAG, "brake"),
        (REAL, "speed_limit_kmh"),
    ),
    # One for each time that a trip went through a 250 m square; see passes.py. A flag says whether
    # that happened there, and is null if no sensor could have seen it.
    "passes": _schema(
        (COUNT, "time_s"),
        (pa.int64(), "cell next_cell"),
        (FLAG, "gap_alert pedestrian_alert lane_alert tailgating speeding"),
        (FLAG, "harsh_acceleration harsh_braking harsh_cornering"),
        *PLACE,
    ),
}


class TripTables(NamedTuple):
    """One trip, or many."""

    trips: pa.Table
    rows: pa.Table
    intervals: pa.Table
    alerts: pa.Table
    events: pa.Table
    moments: pa.Table
    passes: pa.Table = SCHEMAS["passes"].empty_table()
