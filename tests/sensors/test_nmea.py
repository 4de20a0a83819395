import gzip
import os
import select
import tty
from contextlib import closing
from functools import reduce
from itertools import islice, pairwise
from math import hypot
from operator import xor

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from maps.streets import build, road

from edge_app.config import GpsConfig, MapConfig
from edge_app.core.geometry import offset_m
from edge_app.core.samples import Clock, Note, Position, Speed, SpeedLimit
from edge_app.core.units import SECOND_NS, to_ns
from edge_app.sensors import gps_reader
from edge_app.sensors.device import DeviceError
from edge_app.sensors.nmea import NmeaDecoder
from edge_app.sim.gps import GpsEmulator
from edge_app.sim.stage import Stage
from edge_app.sim.world import World

GOOD = b"$GNRMC,120000.00,A,4807.500,N,01130.000,E,27.0,90.0,150326,,,A*41\r\n"
TTL_NS = 1_500_000_000
DECODED = [
    Speed(7, "gps", 50.004, TTL_NS),
    Position(7, "gps", 48.125, 11.5, TTL_NS, 90.0),
    Clock(7, "gps", 1_773_576_000 * SECOND_NS),
]


def framed(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n".encode()


def clock(second):
    minutes, seconds = divmod((43_200 + second) % 86_400, 60)
    return f"{int(minutes // 60):02}{int(minutes % 60):02}{seconds:05.2f}"


def rmc(second=0, talker="GP", **changes):
    fields = {"time": clock(second), "status": "A", "north": "4807.500,N", "east": "01130.000,E"}
    fields |= {"knots": "27.0", "course": "90.0", "date": "150326", "rest": ",,A"}
    return framed(",".join([f"{talker}RMC", *(fields | changes).values()]))


def gga(second, quality=1):
    return framed(f"GPGGA,{clock(second)},4807.500,N,01130.000,E,{quality},08,0.9,520,M,47,M,,")


def vtg(second, mode="A"):
    return framed(f"GPVTG,90.0,T,,M,,N,{50 + second},K,{mode}")


def decode(*arrivals):
    decoder = NmeaDecoder()
    return [sample for at_s, data in arrivals for sample in decoder.feed(data, to_ns(at_s))]


def only(kind, samples):
    return [sample for sample in samples if isinstance(sample, kind)]


def times_s(samples):
    return [sample.t_ns / SECOND_NS for sample in only(Speed, samples)]


@given(st.binary(max_size=300), st.integers(0, len(GOOD)), st.integers(0, 400))
def test_a_sentence_after_noise_and_a_cut_one_survives_any_split(noise, kept, split):
    wire, decoder = noise + rmc(-1)[: min(kept, 60)] + GOOD, NmeaDecoder()

    assert decoder.feed(wire[:split], 7) + decoder.feed(wire[split:], 7) == DECODED


@given(st.integers(0, len(GOOD) - 3), st.integers(0, 7))
def test_no_flipped_bit_gives_a_reading(index, bit):
    wire = bytearray(GOOD)
    wire[index] ^= 1 << bit

    assert decode((0, bytes(wire))) == []


@given(st.sampled_from([rmc(), gga(0), vtg(0)]), st.integers(1, 12), st.text("0159.-,AENSWe_n"))
def test_any_field_under_a_good_checksum_gives_sane_values_or_none(sentence, index, junk):
    fields = sentence[1:-5].decode().split(",")
    fields[index % len(fields) or 1] = junk

    samples = decode((0, gga(-1)), (0.1, framed(",".join(fields))))

    assert all(0 <= speed.speed_kmh <= 400 for speed in only(Speed, samples))
    for fix in only(Position, samples):
        assert max(abs(fix.latitude) * 2, abs(fix.longitude)) <= 180
        assert 0 <= (fix.heading_deg or 0) < 360


def test_endless_noise_is_not_kept_and_points_at_the_baud_rate():
    decoder = NmeaDecoder()
    decoder.feed(b"$GPRMC,", 0)

    (note,) = [s for n in range(20) for s in decoder.feed(b"1" * 1000, n * SECOND_NS)]

    assert "gps.baud" in note.text
    assert len(decoder._pending) < 200


@pytest.mark.parametrize("talker", ["GP", "GN", "GL", "GA", "BD", "QZ"])
def test_any_talker_is_read_and_south_and_west_are_negative(talker):
    (fix,) = only(Position, decode((0, rmc(0, talker, north="3351.6,S", east="07039.0,W"))))

    assert (fix.latitude, fix.longitude) == (-33.86, -70.65)


@pytest.mark.parametrize(
    "wire",
    [
        b"$GPRMC,,V,,,,,,,,,,N*53\r\n",
        b"$GPGGA,,,,,,0,00,99.99,,,,,,*48\r\n",
        rmc(status="V"),
        rmc(north="0000.000,N", east="00000.000,E", knots="0.0"),
        *(rmc(rest=f",,{mode}") for mode in "EMSN"),
        *(gga(0, quality) + vtg(0) for quality in (0, 6, 7, 8)),
    ],
)
def test_what_was_not_measured_is_no_fix_and_is_said_once(wire):
    assert decode((0, wire), (1, wire)) == [Note(0, "gps", "no fix")]


def test_an_old_receivers_dead_reckoning_is_known_from_its_gga():
    samples = decode((0, rmc(0, rest=",")), (1, gga(1, quality=6) + rmc(1, rest=",")))

    assert times_s(samples) == [0]


@pytest.mark.parametrize(
    "wire",
    [
        GOOD[:-5] + b"\r\n",
        rmc(knots="-1"),
        rmc(knots="nan"),
        rmc(knots="999.9"),
        rmc(course="361"),
        rmc(north="9107.5,N"),
        rmc(north="4860.0,N"),
        rmc(north="4807.5,"),
        rmc(east="030.000,E"),  # Lost "11", which the checksum cannot see.
        rmc(time="246000"),
        rmc(date="310226"),
        rmc(talker="PG"),
    ],
)
def test_a_malformed_or_out_of_range_sentence_is_refused(wire):
    assert decode((0, wire)) == []


def test_empty_is_unknown_and_a_standing_car_has_no_heading():
    samples = decode(
        (0, rmc(0, knots="", course="")),
        (1, rmc(1, north=",", east=",")),
        (2, rmc(2, knots="0.0", course="0.0")),
    )

    assert [speed.speed_kmh for speed in only(Speed, samples)] == [50.004, 0]
    assert [fix.heading_deg for fix in only(Position, samples)] == [None, None]


@pytest.mark.parametrize("date", ["220300", "300706", "060180", "221299", ""])
def test_a_rolled_over_date_gives_speed_and_position_but_no_clock(date):
    assert NmeaDecoder().feed(rmc(date=date), 7) == DECODED[:2]


@pytest.mark.parametrize(
    "order",
    [
        (rmc, vtg, gga),
        (gga, rmc, vtg),
        (gga, vtg, rmc),
        (vtg, gga, rmc),
        (gga, vtg),
        (vtg, gga),
        (rmc, lambda second: rmc(second, "GN")),
    ],
)
def test_each_fix_is_given_once_whatever_sentences_carry_it(order):
    samples = decode(*((s + n / 10, make(s)) for s in range(8) for n, make in enumerate(order)))

    for kind in (Speed, Position):
        assert [sample.t_ns // SECOND_NS for sample in only(kind, samples)] == list(range(8))
    assert not only(Note, samples)
    if rmc not in order:
        assert [speed.speed_kmh for speed in only(Speed, samples)] == list(range(50, 58))


def test_a_vtg_counts_in_its_old_form_but_not_when_estimated():
    samples = decode((0, gga(0) + framed("GPVTG,90.0,,27.0,50.0")), (1, gga(1) + vtg(1, "E")))

    assert times_s(samples) == [0]


@pytest.mark.parametrize(("period_s", "ttl_s"), [(0.1, 0.9), (1, 1.5), (2, 3)])
def test_a_reading_lasts_by_the_receivers_rate_and_not_by_a_hole(period_s, ttl_s):
    samples = decode(*((n * period_s, rmc(n * period_s)) for n in (0, 1, 2, 3, 5, 30)))

    assert {speed.ttl_ns for speed in only(Speed, samples)[1:]} == {to_ns(ttl_s)}


@pytest.mark.parametrize("stuck", [[1] * 8, [0, 1] * 4])
@pytest.mark.parametrize("resumes_at", [2, 10])
def test_a_frozen_receiver_gives_only_a_note_and_comes_back(stuck, resumes_at):
    samples = decode(*enumerate(map(rmc, [0, 1, *stuck, resumes_at, resumes_at + 1])))

    assert times_s(samples) == [0, 1, 10, 11]
    assert ["frozen" in note.text for note in only(Note, samples)] == [True]


def test_sentences_held_up_are_dated_back_until_they_are_prompt_again():
    backlog = b"".join(map(rmc, range(2, 7)))

    samples = decode((0, rmc(0)), (1, rmc(1)), (6, backlog), (7, rmc(7)))

    assert times_s(samples) == pytest.approx(range(8), abs=0.05)


def test_a_backlog_that_meets_a_newly_opened_port_is_of_unknown_age():
    decoder, known = NmeaDecoder(), []
    for second, arrived_s in [(0, 4.6), (1, 4.6), (2, 4.6), (3, 4.7), (4, 4.7), (5, 5), (6, 6)]:
        decoder.feed(rmc(second), round(arrived_s * 1e9))
        known.append(decoder.knows_ages)

    assert known == [False] * 6 + [True]


def test_a_lasting_delay_stays_known():
    samples = decode((0, rmc(0)), *((n + 3, rmc(n)) for n in range(1, 60)))

    assert all(n + 3 - at_s > 1.5 for n, at_s in enumerate(times_s(samples)) if n)
    assert ["late" in note.text for note in only(Note, samples)] == [True]


@pytest.mark.parametrize(
    "seconds",
    [
        range(43_196, 43_204),
        [0, 1, 0, 1, 2, 3, 4, 5],
        [0, 1, -600, -599, -598, -597, -596, -595],
        [0, 1, 9000, 3, 4, 5, 6, 7],
    ],
    ids=["midnight", "leap seconds", "step back", "one wrong time"],
)
def test_a_step_of_the_receivers_clock_costs_at_most_two_fixes(seconds):
    found_s = times_s(decode(*enumerate(map(rmc, seconds))))

    assert len(found_s) >= 6
    assert found_s[-3:] == [5, 6, 7]


def recorded(path):
    """Each line arrives at the time that the last RMC or GGA gave."""
    wire, at_s = path.read_bytes(), 0.0
    for line in (gzip.decompress(wire) if path.suffix == ".gz" else wire).splitlines(True):
        if line[3:7] in (b"RMC,", b"GGA,") and (time := line.split(b",")[1]):
            at_s = int(time[:2]) * 3600 + int(time[2:4]) * 60 + float(time[4:])
        yield at_s, line


@pytest.mark.parametrize(
    ("name", "says_no_fix"),
    [
        ("genivi/20100403_Z205_Switzerland.txt.gz", False),
        ("genivi/20100411_Geko_Regensburg.txt.gz", False),
        ("gpsd/bt451.log", True),
        ("gpsd/myguide-3100.log", True),
        ("gpsd/nl2008u.log", False),
    ],
)
def test_real_logs_give_each_fix_and_speeds_that_match_the_ground(shared_data, name, says_no_fix):
    lines = list(recorded(shared_data / "nmea" / name))
    fields = [line.split(b",") for _, line in lines if line[3:7] == b"RMC,"]
    valid = {f[1] for f in fields if f[2] == b"A" and f[-1][:2] not in (b"E*", b"S*")}

    samples = decode(*lines)

    speeds = {speed.t_ns: speed.speed_kmh for speed in only(Speed, samples)}
    # bt451 joins two captures, so its time steps back once.
    assert len(speeds) == len(only(Position, samples)) == len(valid) - 2 * ("bt451" in name)
    assert not only(Clock, samples)
    assert not says_no_fix or only(Note, samples)[0].text == "no fix"
    errors_kmh = []
    for a, b in pairwise(only(Position, samples)):
        if (step_s := (b.t_ns - a.t_ns) / SECOND_NS) <= 2:
            step_m = hypot(*offset_m((a.latitude, a.longitude), (b.latitude, b.longitude)))
            errors_kmh.append(abs(step_m / step_s * 3.6 - (speeds[a.t_ns] + speeds[b.t_ns]) / 2))
    if "myguide" in name:  # It stands still on four satellites, and its position wanders.
        assert max(speeds.values()) < 5
    else:
        assert sorted(errors_kmh)[len(errors_kmh) // 2] < 2


@pytest.fixture
def port():
    receiver, host = os.openpty()
    tty.setraw(host)
    yield receiver, GpsConfig(os.ttyname(host))
    os.close(receiver)
    os.close(host)


def get_in_step(receiver, reader):
    """The first fix is of unknown age, and is not given."""
    os.write(receiver, rmc(0))
    assert list(islice(reader, 3)) == [[]] * 3


def test_the_reader_adds_limits_keeps_lists_short_and_never_writes(port, tmp_path):
    receiver, config = port
    map_file = build(tmp_path, road((-100, 0), (100, 0), maxspeed="70"))
    with closing(gps_reader.read(config, MapConfig(str(map_file)))) as reader:
        assert next(reader) == []
        get_in_step(receiver, reader)
        os.write(receiver, b"".join(map(rmc, range(1, 51))))
        lists = list(iter(reader.__next__, []))

    samples = [sample for samples in lists for sample in samples]
    assert len(only(Speed, samples)) == 50
    assert only(SpeedLimit, samples)[0].limit_kmh == 70
    assert max(len(msgspec.json.encode(samples)) for samples in lists) < 4096
    assert not select.select([receiver], [], [], 0)[0]


def test_without_its_map_the_reader_says_so_and_carries_on(port, tmp_path):
    receiver, config = port
    with closing(gps_reader.read(config, MapConfig(str(tmp_path / "absent")))) as reader:
        ((note,), _) = islice(reader, 2)
        get_in_step(receiver, reader)
        os.write(receiver, rmc(1))

        assert (note.source, "no map at" in note.text) == ("map", True)
        assert [type(sample) for sample in next(filter(None, reader))] == [Speed, Position, Clock]


def test_a_silent_port_is_given_up_so_that_it_is_opened_again(port, monkeypatch):
    monkeypatch.setattr(gps_reader, "PATIENCE_NS", 1)

    with pytest.raises(DeviceError, match="silent"):
        next(gps_reader.read(port[1], None))


def test_the_emulator_dead_reckons_or_follows_the_recorded_track(tmp_path):
    world = World()
    with closing(GpsEmulator(Stage(world), tmp_path / "gps")) as gps:
        arrivals = [(n, gps.sentences(n, 72)) for n in range(3)]
        world.series["latitude"].add(0, -33.9999999999, 9)
        world.series["longitude"].add(0, -70.65, 9)
        samples = decode(*arrivals, (3, gps.sentences(3, 0)), (4, gps.sentences(4, None)))

    first, _, third, recorded_place = [(p.latitude, p.longitude) for p in only(Position, samples)]
    assert offset_m(first, third) == pytest.approx((40, 0), abs=0.1)
    assert recorded_place == (-34, -70.65)
    assert [s.speed_kmh for s in only(Speed, samples)] == pytest.approx([72, 72, 72, 0], abs=0.6)
    assert samples[-1].text == "no fix"
