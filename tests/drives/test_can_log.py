import gzip
import json
import subprocess
import sys
from random import Random

import can
import pytest

from edge_app.config import Config, MobileyeConfig
from edge_app.core.samples import Camera, Speed, SpeedLimit
from edge_app.core.units import SECOND_NS
from edge_app.drives.drive import NotADriveError
from edge_app.drives.files import read_drive
from edge_app.drives.replay import replay_in_memory
from edge_app.errors import SafeGapError

# Headway 1.2 s, 72 km/h, a sign of 50, and some of the car's own traffic.
FRAMES = ("700#0000190100800001", "760#00B8480000000000", "727#0400FFFFFFFFFFFF", "123#0102")
EPOCH_S = 1_700_000_000


def candump(ticks, frames=FRAMES, channel="can0"):
    return "".join(f"({EPOCH_S + n / 10:.6f}) {channel} {f}\n" for n in ticks for f in frames)


def save(folder, name, text=None):
    """Converts by the name's suffix."""
    source = folder / ".source.log"
    source.write_text(text or candump(range(101)))
    plain = folder / name.removesuffix(".gz")
    if plain.suffix == ".log":
        source.rename(plain)
    else:
        with can.Logger(plain) as writer:
            for message in can.LogReader(source):
                writer(message)
    if name.endswith(".gz"):
        (folder / name).write_bytes(gzip.compress(plain.read_bytes()))
        plain.unlink()
    return folder / name


def read(path, kind=Speed, config=None):
    drive = read_drive(path, config)
    return [sample for sample in drive.samples if isinstance(sample, kind)], drive.notes


@pytest.mark.parametrize("packed", ["", ".gz"])
@pytest.mark.parametrize("suffix", [".log", ".asc", ".blf"])
def test_each_format_replays_as_a_mobileye_drive(tmp_path, suffix, packed):
    replayed = replay_in_memory(save(tmp_path, f"a{suffix}{packed}"), None, False)

    assert replayed.summary.duration_s == pytest.approx(10, abs=0.001)
    assert replayed.summary.distance_km == pytest.approx(0.2, abs=0.003)
    assert replayed.summary.valid_share["mobileye"] == 1
    assert "\n5,72,24,0,1,0," in replayed.files["rows.csv"]
    assert replayed.notes == []


def test_signs_are_in_the_configs_unit(tmp_path):
    log, in_mph = save(tmp_path, "a.log"), Config(mobileye=MobileyeConfig(sign_unit="mph"))

    found = [read(log, SpeedLimit, config)[0][0].limit_kmh for config in (None, Config(), in_mph)]

    assert found == pytest.approx([50, 50, 80.5], abs=0.1)


def test_a_search_finds_can_logs_and_passes_over_other_logs(safegap, tmp_path):
    save(tmp_path, "monday.log.gz")
    save(tmp_path, "car.blf", candump(range(9), FRAMES[3:]))
    for name in ("system.log", "system.log.gz", "key.asc", "other.blf"):
        (tmp_path / name).write_bytes(b"Jan  2 07:18 started \xff\n" * 2000)

    result = safegap("replay", ".", "--out", "out", "--json", cwd=tmp_path)

    assert (result.returncode, json.loads(result.stdout)["passed_over"]) == (0, 5)
    assert [folder.name for folder in (tmp_path / "out").iterdir()] == ["monday"]


def test_real_car_buses_are_no_drives(safegap, shared_data, tmp_path):
    logs = sorted((shared_data / "can-candump").glob("*/*.log.gz"))

    named = safegap("replay", *logs, "--out", tmp_path)
    searched = safegap("replay", shared_data / "can-candump", "--out", tmp_path)

    assert (named.returncode, named.stderr.count("has no Mobileye frames")) == (1, 5)
    assert searched.stderr.startswith("safegap: no drive in")


def test_a_mobileye_is_found_among_a_real_cars_traffic(shared_data, tmp_path):
    car = gzip.decompress((shared_data / "can-candump/tsx/drivestop.log.gz").read_bytes()).decode()

    speeds, notes = read(save(tmp_path, "a.log", car + candump(range(20), channel="can1")))

    assert (len(speeds), notes) == (20, [])


NOISE = Random(1)
IMPOSTORS = {
    "diagnostics": candump(range(300), ("700#023E800000000000", "760#03222B0600000000")),
    "CANopen heartbeats": candump(range(300), ("700#05", "760#05")),
    "29-bit ids": candump(range(300), [f"00000{frame}" for frame in FRAMES]),
    "remote frames": candump(range(300), ("700#R8", "760#R8")),
    "too slow": candump(range(0, 3000, 10)),
    "one id": candump(range(300), FRAMES[:1]),
    "two buses": candump(range(9), FRAMES[:1]) + candump(range(9), FRAMES[1:], "can1"),
    "other data": "".join(
        candump([n], [f"{i}#{NOISE.randbytes(8).hex()}" for i in (700, 760)]) for n in range(3000)
    ),
}


@pytest.mark.parametrize("name", IMPOSTORS)
def test_other_traffic_on_the_same_ids_is_no_mobileye(tmp_path, name):
    with pytest.raises(NotADriveError, match="no Mobileye frames"):
        read_drive(save(tmp_path, "a.log", IMPOSTORS[name]))


@pytest.mark.parametrize("name", ["a.log", "a.asc", "a.blf"])
def test_only_the_mobileyes_channel_is_read(tmp_path, name):
    tester = ("700#023E800000000000", "760#0385020000000000")
    text = "".join(candump([n], tester) + candump([n], channel="can1") for n in range(20))

    speeds, notes = read(save(tmp_path, name, text))

    assert [speed.speed_kmh for speed in speeds] == [72] * 20
    assert "other channels were left out: 40" in notes[0]


@pytest.mark.parametrize("name", ["a.log", "a.asc", "a.blf", "a.log.gz", "a.asc.gz", "a.blf.gz"])
def test_a_cut_log_is_read_as_far_as_it_goes(tmp_path, name):
    log = save(tmp_path, name, candump(range(3000)))
    log.write_bytes(log.read_bytes()[: log.stat().st_size * 2 // 3 + 3])

    speeds, _ = read(log)

    assert 1000 < len(speeds) < 2500
    assert {speed.speed_kmh for speed in speeds} == {72}


def test_a_cut_last_line_is_left_out_with_a_note(tmp_path):
    speeds, notes = read(save(tmp_path, "a.log", candump(range(9), FRAMES[:2])[:-2]))

    assert (len(speeds), notes) == (8, ["the last line is cut short and was left out"])


@pytest.mark.parametrize(("name", "byte"), [("a.log", "B848"), ("a.asc", "B8 48")])
def test_a_bad_line_costs_only_itself(tmp_path, name, byte):
    log = save(tmp_path, name, candump(range(9), FRAMES[:2]))
    log.write_text(log.read_text().replace(byte, f"{byte[:-1]}?", 2))

    (speeds, notes), (cameras, _) = read(log), read(log, Camera)

    assert (len(speeds), len(cameras)) == (7, 9)
    assert notes == ["lines that could not be read were left out: 2"]


@pytest.mark.parametrize(
    ("step_s", "hole_s"), [(-600, 2), (3 * 86_400, 2), (-EPOCH_S, 2), (1e12, 2), (30, 30.1)]
)
def test_a_clock_step_is_a_short_hole_and_a_pause_keeps_its_length(tmp_path, step_s, hole_s):
    ticks = [*range(11), *(n + step_s * 10 for n in range(11, 22))]

    speeds, notes = read(save(tmp_path, "a.log", candump(ticks)))

    assert speeds[-1].t_ns / SECOND_NS == pytest.approx(2 + hole_s, abs=0.001)
    assert len(notes) == (hole_s == 2)


def test_one_wrong_stamp_and_frames_out_of_order_move_nothing(tmp_path):
    text = candump([0, 1, 3, 2, 4]) + candump([900], FRAMES[1:2]) + candump([5])

    speeds, notes = read(save(tmp_path, "a.log", text))

    assert ([speed.t_ns // 10**8 for speed in speeds], notes) == ([0, 1, 3, 3, 4, 4, 5], [])


def test_an_asc_log_of_time_steps_is_refused(tmp_path):
    log = save(tmp_path, "a.asc")
    log.write_text(log.read_text().replace("absolute", "relative"))

    with pytest.raises(SafeGapError, match="relative timestamps"):
        read_drive(log)


def test_a_csv_replays_without_python_can(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,speed_kmh\n0,1\n")
    code = "import sys; sys.modules['can'] = None; from edge_app.cli.main import main; main()"

    subprocess.run(
        [sys.executable, "-c", code, "replay", ".", "--out", "o"], cwd=tmp_path, check=True
    )

    assert (tmp_path / "o/a/summary.json").exists()
