import json

import pytest
from click.testing import CliRunner
from warehouse.stores import made_up, write_drive

from edge_app.config import Config
from edge_app.errors import SafeGapError
from fleet_app.receiver.registry import Registry
from fleet_app.studies.command import NAMES, study
from fleet_app.studies.drives import describe_datasets, read_drives
from fleet_app.studies.inputs import read_inputs
from fleet_app.studies.replay import Replay
from fleet_app.training.credits import CREDITS
from fleet_app.warehouse.warehouse import Warehouse


@pytest.fixture
def store(tmp_path):
    Registry(root := tmp_path / "store", create=True)
    Warehouse(root).add([made_up("b"), made_up("a", "P2")])
    return root


def test_a_store_and_drives_are_joined_in_a_fixed_order_with_ends_hidden(store, tmp_path):
    drives = [write_drive(tmp_path / name, 3) for name in ("i24/x.csv", "own/y.csv")]
    (broken := tmp_path / "broken.csv").write_text("time_s,speed_kmh\n0,1\n1,fast\n")

    inputs = read_inputs([*drives, broken, store, store], ["rows"])

    assert inputs.tables["trips"]["participant"].to_pylist() == ["P2", "P1", "x", "y"]
    assert inputs.datasets == ["fleet store", "fleet store", "i24", "your drives"]
    assert inputs.tables["rows"]["latitude"].to_pylist()[:3] == [None, 50, 50]
    [message] = inputs.left_out
    assert message.startswith("broken.csv")
    assert read_inputs([store, *reversed(drives)], ["rows"]).tables == inputs.tables


def test_nothing_to_study_and_a_config_for_a_store_are_refused(store, tmp_path):
    (empty := tmp_path / "empty").mkdir()

    with pytest.raises(SafeGapError, match="no trip to study"):
        read_inputs([empty], [])
    with pytest.raises(SafeGapError, match="leave out --config"):
        read_inputs([store], [], Replay(Config()))


def test_the_column_option_reaches_the_drive_readers(tmp_path):
    for trip in range(12):
        speeds = [30, 45, 60, 75, 75, 75, 60, 45, 30, 30] * trip + [30] * 60
        rows = "".join(f"{second},{speed}\n" for second, speed in enumerate(speeds))
        (tmp_path / f"{trip}.csv").write_text(f"Clock,Vel\n{rows}")
    words = ["harsh-events", str(tmp_path), "--out", str(tmp_path / "out"), "--quick", "--json"]

    refused = CliRunner().invoke(study, words)
    done = CliRunner().invoke(
        study, [*words, "--column=time=Clock [s]", "--column=speed=Vel [km/h]"]
    )

    assert "found no table of trips (a file with ha/100 km" in str(refused.exception)
    assert done.exception is None
    assert json.loads(done.stdout)["trips"] == 12


def test_a_column_mapping_is_refused_with_no_drive_to_use_it(store):
    with pytest.raises(SafeGapError, match="leave out --column"):
        read_inputs([store], [], Replay(mapping={"speed": "Vel"}))


def test_public_files_get_their_credit_in_any_folder(tmp_path):
    twizy = "".join(f"03/29/2021,11:13:{s},87,20,N,33.9,-6.7,20,40\n" for s in range(10, 50))
    (tmp_path / "a.csv").write_text(
        f"Date,Time,Soc,Speed,Mode,LAT,LON,GpsSpeed,SpeedLimit\n{twizy}"
    )
    for name in ("2018-03-01_Seat_Leon_RT_S_Normal.csv", "own.csv"):
        write_drive(tmp_path / name, 3)

    inputs = read_inputs([tmp_path], [])
    [dataset] = describe_datasets(read_drives([tmp_path], tmp_path / "out", Config()).drives)

    credits = [CREDITS["obd-kit"], CREDITS["twizy-speed-limits"]]
    assert [source.credit for source in inputs.sources] == [*credits, None]
    assert inputs.datasets == ["your drives"] * 3
    assert dataset.credit == " ".join(credits)


@pytest.mark.parametrize("name", NAMES)
def test_no_study_writes_into_a_store(name, store):
    words = [name.replace("_", "-"), str(store), "--out", str(store / "a" / "b")]

    assert "erasure would miss it" in str(CliRunner().invoke(study, words).exception)
    assert not (store / "a").exists()
