"""Constructed exports of one drive, 36 km/h for 100 s, which is 1 km however it is written."""

import gzip
import json
import sys
from datetime import datetime, timedelta
from functools import reduce
from operator import xor

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_app.core.samples import Gap, Position, Signal, Speed
from edge_app.core.totals import Totals
from edge_app.drives.files import is_meant_as_drive, read_drive
from edge_app.errors import SafeGapError

START = datetime(2024, 2, 29, 23, 59, 10)  # Midnight comes half-way.
SECONDS = range(101)
TORQUE = "GPS Time, Device Time, Longitude, Latitude,GPS Speed (Meters/second), G(x), G(y)"


def at(second, form="%Y-%m-%dT%H:%M:%SZ"):
    return (START + timedelta(seconds=second)).strftime(form)


def north(second):
    return 48 + second * 10 / 111_195


def table(header, row, seconds=SECONDS):
    return "".join(f"{line}\n" for line in [header, *map(row, seconds)])


def torque(speeds="Speed (OBD)(km/h)", cells="36", date="%d-%b-%Y %H:%M:%S.000", seconds=SECONDS):
    gps = "%a %b %d %H:%M:%S GMT+01:00 %Y"
    return table(
        f"{TORQUE},{speeds}",
        lambda s: f"{at(s, gps)},{at(s, date)},11,{north(s)},10,9.8,-7,{cells}",
        seconds,
    )


def car_scanner(name, value="36", unit="km/h", other="Average speed"):
    def rows(s):
        time = f"{(86350 + s) % 86400},25"
        return f'"{time}";"{other}";"12";"{unit}";\n"{time}";"{name}";"{value}";"{unit}";'

    return table('"SECONDS";"PID";"VALUE";"UNITS";', rows)


def gpx(*tracks, place=north):
    def points(seconds):
        return "".join(
            f'<trkpt lat="{place(s)}" lon="11"><time>{at(s)}</time></trkpt>' for s in seconds
        )

    body = "".join(f"<trk><trkseg>{points(track)}</trkseg></trk>" for track in tracks)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>'


def nmea(kind, seconds=SECONDS):
    def sentence(s):
        place = f"48{(north(s) - 48) * 60:08.5f},N,01100.0,E"
        body = f"GNGGA,{at(s, '%H%M%S')},{place},1,8,1,500,M,47,M,,"
        if kind == "RMC":
            body = f"GNRMC,{at(s, '%H%M%S')},A,{place},19.438,0,{at(s, '%d%m%y')},,,A"
        return f"${body}*{reduce(xor, body.encode()):02X}"

    return table("# receiver", sentence, seconds)


def envirocar():
    def point(s):
        readings = {"Speed": {"value": 36, "unit": "km/h"}, "Rpm": {"value": 900, "unit": "u/min"}}
        geometry = {"coordinates": [11, north(s)]}
        return {"geometry": geometry, "properties": {"time": at(s), "phenomenons": readings}}

    return json.dumps({"features": [point(s) for s in SECONDS[::5]]})


FORMS = {
    "torque.csv": torque(),
    "torque-mph.txt": torque("Average trip speed(mph),Speed (OBD)(mph)", "3,22.369"),
    "torque-french.csv": torque("Vitesse (OBD)(km/h)", date="%d-févr.-%Y %H:%M:%S.000"),
    "torque-finnish.csv": torque(date="%d-helmik.-%Y %H.%M.%S.000"),
    "torque-no-obd.csv": torque(cells="-"),
    "torque-dead-obd.csv": torque(cells="0"),
    "torque-restarted.csv": torque(seconds=SECONDS[:40])
    + torque("Engine RPM(rpm),Speed (OBD)(mph)", "900,22.369", seconds=SECONDS[40:]),
    "scanner-de.csv": car_scanner("Fahrzeuggeschwindigkeit", other="Durchschnittsgeschwindigkeit"),
    "scanner-es.csv": car_scanner("Velocidad del vehículo", "22,369", "mph", "Velocidad media"),
    "scanner-ru.csv": car_scanner("Скорость автомобиля", unit="км/ч", other="Средняя скорость"),
    "scanner-wide.csv": table(
        "time,Engine RPM (rpm),Vehicle speed (km/h),", lambda s: f"{at(s, '%H:%M:%S.0')},,36,"
    ),
    "fusion.csv": table(
        "# StartTime = 29.02.2024 23:59:10\nZeit (Sek.); Geschwindigkeit (km/h); Drehzahl (U/min)",
        lambda s: f"{s},000;36,0;900",
    ),
    "wheels.csv": table(
        "Time (ms),Engine speed (rpm),Wheel speed FL (km/h),Vehicle speed (m/s)",
        lambda s: f"{s * 1000},900,50,10",
    ),
    "am-pm.csv": table("Date,Time,Speed [kph]", lambda s: f"{at(s, '%m/%d/%y,%I:%M:%S %p')},36"),
    "newest-first.csv": table(
        "Time,Speed (km/h)", lambda s: f"{at(s, '%d/%m %X')},36", SECONDS[::-1]
    ),
    "units-row.csv": table("Time\tSpeed\ns\tknots", lambda s: f"{s}\t19.438"),
    "spreadsheet.csv": table("Time,Speed (km/h)", lambda s: f"{at(s, '%M:%S.0')},36"),
    "places.csv": table("timestamp,lat,lng", lambda s: f"{at(s)},{north(s // 4 * 4)},11"),
    "track.gpx": gpx(SECONDS),
    "sparse.gpx": gpx([0, 1, 2, 50, 51, 58, 100]),
    "twice.gpx": gpx(SECONDS, SECONDS[10:50]),
    "jump.gpx": gpx(SECONDS, place=lambda s: north(s) + {0: 1, 30: 0.0007, 60: 2, 61: 2}.get(s, 0)),
    "rmc.log": nmea("RMC"),
    "tunnel.nmea": nmea("RMC", [*SECONDS[:20], *SECONDS[80:]]),
    "gga.txt": nmea("GGA"),
    "envirocar.json": envirocar(),
}


@pytest.fixture
def load(tmp_path):
    def load(text, name="log.csv", **mapping):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_drive(tmp_path / name, mapping=mapping or None)

    return load


def km_of(drive):
    totals = Totals()
    for sample in drive.samples:
        if isinstance(sample, Speed):
            totals.add_speed(sample)
    return totals.summary(0, 0).distance_km


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_found_and_gives_the_distance(load, tmp_path, name):
    assert km_of(load(FORMS[name], name)) == pytest.approx(1, rel=0.011)
    assert km_of(load(gzip.compress(FORMS[name].encode()), f"{name}.gz")) == pytest.approx(1, 0.011)
    assert is_meant_as_drive(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "start_utc"),
    [
        ("torque.csv", "2024-02-29T22:59:10.000+00:00"),
        ("track.gpx", "2024-02-29T23:59:10.000+00:00"),
        ("rmc.log", "2024-02-29T23:59:10.000+00:00"),
        ("gga.txt", None),
        ("fusion.csv", None),
        ("am-pm.csv", None),
    ],
)
def test_utc_is_given_only_where_the_zone_is_known(load, name, start_utc):
    assert load(FORMS[name], name).facts.get("start_utc") == start_utc


def test_a_phones_axes_are_not_the_cars(load):
    assert not any(isinstance(sample, Signal) for sample in load(torque()).samples)


def test_jumps_leave_the_route(load):
    samples = load(FORMS["jump.gpx"], "a.gpx").samples

    assert max(s.latitude for s in samples if isinstance(s, Position)) == north(100)


@pytest.mark.parametrize(
    ("text", "km", "note"),
    [
        (
            table("Time (sec),Speed (km/h)", "{},36".format, [*range(21), *range(80, 101)]),
            0.4,
            "leaves out 60 s with no speed",
        ),
        (gpx(range(21), range(80, 101)), 0.4, "leaves out 60 s with no speed"),
        (gpx(range(21), range(400_000, 400_021)), 0.4, "shortened to 15 min"),
        (table("Time (sec),Speed (km/h)", "{},36".format) * 2, 2, "restarts"),
        (torque().replace(",36\n", ",255\n", 51).replace(",255\n", ",36\n", 50), 1, "spikes"),
        (torque(cells="10"), 0.278, "check its unit"),
        (torque()[:-30], 0.99, "rows left out: 1"),
        (gpx(SECONDS)[:-40], 0.99, "cut short"),
        (table("Time (sec),Wheel (km/h)", "{},36".format), 1, "taken for the car's speed"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_lost_or_repaired_is_noted(load, text, km, note):
    drive = load(text)

    assert km_of(drive) == pytest.approx(km, abs=0.002)
    assert note in " ".join(drive.notes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table("Time (s),Speed", "{},36".format), "--column speed='Speed [km/h]'"),
        (table("Time,Speed (mph)", "{},36".format), "--column time='Time [s]'"),
        (table("Time (s),Speed (furlongs)", "{},36".format), "unknown unit 'furlongs'"),
        (table("Time (s),FL (km/h),FR (km/h)", "{},36,36".format), "may be any of"),
        (table("Time (s),Engine RPM (rpm)", "{},900".format), "no speed"),
        (table("Time,Speed (mph)", lambda s: f"{at(s, '%x %H:%M')},36"), "no time to the second"),
        (table("Time (sec),Speed (mph)", "{},22,4".format), "3 cells, not 2"),
        (table("Time (sec),Speed (mph)", lambda s: f"{s % 50},22"), "turns back"),
        (table("When,Vel", "{},36".format), "it has 'When', 'Vel'"),
        (gpx(SECONDS).replace("time>", "name>"), "no time"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]>' + gpx(SECONDS), "entities"),
        (nmea("RMC").replace("19.438", "19.439"), "101 damaged"),
    ],
    ids=lambda value: value[:24],
)
def test_a_refusal_names_the_cause_and_the_fix(load, text, expected):
    with pytest.raises(SafeGapError) as refusal:
        load(text)

    assert expected in str(refusal.value)
    assert "log.csv" in str(refusal.value)


def test_a_mapping_names_columns_and_units(load):
    text = table("When;Vel;Range;Ax", lambda s: f"{1_700_000_000_000 + s * 1000};22,369;100;0,5")
    mapping = {"time": "when [unix ms]", "speed": "Vel [mph]", "gap": "Range (ft)"}
    drive = load(text, **mapping, accel_long="Ax [g]")
    first = {type(sample): sample for sample in reversed(list(drive.samples))}

    assert km_of(load(text, **mapping)) == 1
    assert (first[Gap].gap_m, first[Signal].value) == pytest.approx((30.48, 4.903325))
    assert drive.facts["start_utc"] == "2023-11-14T22:13:20.000+00:00"
    with pytest.raises(SafeGapError, match=r"no column is named 'Val'.*'Vel'"):
        load(text, time="When [ms]", speed="Val")


def test_one_mapping_serves_a_mixed_folder(load):
    assert km_of(load(table("t (s),Vel (km/h)", "{},36".format), speed="Vel [mph]")) == 1
    assert "--column names none" in " ".join(load(torque(), speed="Vel [mph]").notes)
    assert load("time_s,speed_kmh\n0,1\n", speed="Vel [mph]").facts == {}


def test_a_workbook_is_searched_for_its_table(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Drive")
    for row in [["Monday"], [], ["When", "Vel", "Note"]]:
        sheet.append(row)
    for second in SECONDS:
        sheet.append([START + timedelta(seconds=second), 10])
    book.save(path := tmp_path / "a.xlsx")

    assert km_of(read_drive(path, mapping={"time": "When", "speed": "Vel [m/s]"})) == 1
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(SafeGapError, match=r"safegap\[fleet\]"):
        read_drive(path)


def test_replay_tells_unknown_harsh_events_from_none(safegap, tmp_path):
    (tmp_path / "slow.csv").write_text(table("When,Vel", "{},10".format, SECONDS[::5]))
    (tmp_path / "quick.csv").write_text(torque())
    (tmp_path / "track.gpx").write_text(gpx(SECONDS))
    columns = ["--column", "time=When [s]", "--column", "speed=Vel [m/s]"]
    result = safegap("replay", tmp_path, "--out", tmp_path / "out", *columns)
    slow = json.loads((tmp_path / "out/slow/summary.json").read_text())

    assert "3.0 km" in result.stdout
    assert "braking 0 (unknown in 2 drives), cornering unknown" in result.stdout
    assert set(slow["harsh_events"].values()) == {None}


QUICK = settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
JUNK = st.sampled_from([b"", b'"', b"\n", b",", b";", b"\0", b"\xff", b"-", b"9e999", b"9" * 30])


@QUICK
@given(
    st.sampled_from(sorted(FORMS)), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), JUNK))
)
def test_damage_gives_ordered_samples_or_a_message(load, name, edits):
    data = FORMS[name].encode()
    for share, length, junk in edits:
        place = int(share * len(data))
        data = data[:place] + junk + data[place + length :]
    try:
        times_ns = [sample.t_ns for sample in load(data, name).samples]
    except SafeGapError:
        return
    assert times_ns == sorted(times_ns)


@QUICK
@given(st.lists(st.integers(1, 500), min_size=3, max_size=30))
def test_a_tracks_distance_is_its_length_at_any_spacing(load, steps_s):
    seconds = [sum(steps_s[:count]) for count in range(len(steps_s) + 1)]

    assert km_of(load(gpx(seconds), "a.gpx")) == pytest.approx(seconds[-1] / 100, abs=0.001)
