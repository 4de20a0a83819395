"""Which sensor is dead. Only real drives count: parked, a car's OBD sleeps and GPS has a roof."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import takewhile

from edge_app.wording import counted
from fleet_app.dashboard.evidence import Evidence, Trip
from fleet_app.dashboard.findings import Finding

SENSORS = {
    "obd": "OBD adapter",
    "lidar": "lidar",
    "ultrasonic_a": "ultrasonic sensor A",
    "ultrasonic_b": "ultrasonic sensor B",
    "mobileye": "Mobileye",
    "imu": "IMU",
    "steering_imu": "steering IMU",
    "gps": "GPS",
}
DEAD_SHARE, PATCHY_SHARE = 0.05, 0.5
ONE_VISIT = timedelta(hours=4)  # A technician's test drives all fall within this.
LEAST_UNDATED_TRIPS = 4
LEAST_SPEEDLESS_S = 300


def check_sensors(unit: Evidence) -> Iterator[Finding]:
    drives = unit.drives
    latest = drives[0].valid_shares() if drives else {}
    for sensor, name in SENSORS.items():
        if latest.get(sensor, 1) < PATCHY_SHARE:
            yield _poor_sensor(unit, drives, sensor, name)
    yield from _no_speed(unit)
    if unit.doctor and unit.doctor.startswith("FAIL"):
        failed = unit.doctor.removeprefix("FAIL").lstrip(": ")
        checked = unit.doctor_at or unit.doctor_received
        is_since = drives and checked and drives[0].when > checked
        if not (is_since and all(latest.get(c, 0) >= PATCHY_SHARE for c in failed.split(", "))):
            why = f"Its last check-up failed{f' on {failed}' if failed else ''}."
            yield Finding("visit", "Doctor failed", f"{why} Mend it, and run the doctor again.")


def _poor_sensor(unit: Evidence, drives: Sequence[Trip], sensor: str, name: str) -> Finding:
    def run_under(share: float) -> list[Trip]:
        return list(takewhile(lambda trip: trip.valid_shares().get(sensor, 1) < share, drives))

    if _passed_since(unit, drives[0]):
        why = "It failed on the last drive, but the doctor has passed since."
        return Finding("watch", f"Sensor mended: {name}", why)
    if _outlasts_a_visit(dead := run_under(DEAD_SHARE)):
        why = f"Next to no readings on the last {counted(len(dead), 'drive')}."
        return Finding("visit", f"Sensor dead: {name}", why)
    poor = run_under(PATCHY_SHARE)
    why = f"It worked for under half of the last {counted(len(poor), 'drive')}."
    if _outlasts_a_visit(poor):
        return Finding("visit", f"Sensor patchy: {name}", f"{why} Check its cable and mount.")
    return Finding("watch", f"Sensor in doubt: {name}", f"{why} One outing is too little to tell.")


def _no_speed(unit: Evidence) -> Iterator[Finding]:
    """With every source of speed dead, a drive looks like a parked car with its ignition on."""
    long = (trip for trip in unit.trips if (trip.duration_s or 0) >= LEAST_SPEEDLESS_S)
    blind = list(takewhile(lambda trip: trip.valid_shares().get("speed", 1) < DEAD_SHARE, long))
    if _outlasts_a_visit(blind) and not _passed_since(unit, blind[0]):
        why = (
            f"The last {counted(len(blind), 'trip')} had no speed. If the car was driven, "
            "its OBD adapter and any GPS are dead. If it stood indoors, nothing is wrong."
        )
        yield Finding("ask", "No speed: cannot tell", why)


def _outlasts_a_visit(trips: Sequence[Trip]) -> bool:
    starts = [trip.start for trip in trips if trip.start]
    if starts and max(starts) - min(starts) >= ONE_VISIT:
        return True
    return len(starts) < len(trips) >= LEAST_UNDATED_TRIPS


def _passed_since(unit: Evidence, trip: Trip) -> bool:
    return unit.doctor == "PASS" and unit.doctor_at is not None and unit.doctor_at > trip.when
