"""Drive CSVs of a car that goes north at 72 km/h, and now and then follows too closely."""

from edge_app.core.geometry import moved
from edge_app.drives.files import read_drive
from fleet_app.tables.derive import derive_tables

ORIGIN = (51.0, 4.0)
CLOSE_FOR_S = 8


def write_log(path, seconds, close_s=(), without=(), origin=ORIGIN, north_m=lambda t: 20 * t):
    close = {start + second for start in close_s for second in range(CLOSE_FOR_S)}
    names = [n for n in ("speed_kmh", "gap_m", "latitude", "longitude") if n not in without]
    lines = [",".join(["time_s", *names])]
    for step in range(5 * seconds + 1):
        time_s = step / 5
        latitude, longitude = moved(origin, 0, north_m(time_s))
        values = {"speed_kmh": 72, "gap_m": 9 if int(time_s) in close else 60}
        values |= {"latitude": round(latitude, 6), "longitude": round(longitude, 6)}
        lines.append(",".join(map(str, [time_s, *(values[name] for name in names)])))
    path.write_text("\n".join(lines) + "\n")
    return path


def tables_of(path):
    return derive_tables(read_drive(path), path)
