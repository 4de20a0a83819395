import pytest
from warehouse.stores import made_up, write_drive

from edge_app.config import Config
from edge_app.errors import SafeGapError
from fleet_app.receiver.registry import Registry
from fleet_app.studies.inputs import read_inputs
from fleet_app.warehouse.warehouse import Warehouse


@pytest.fixture
def store(tmp_path):
    Registry(root := tmp_path / "store", create=True)
    Warehouse(root).add([made_up("b"), made_up("a", "P2")])
    return root


def test_a_store_and_drives_are_joined_in_a_fixed_order_with_ends_hidden(store, tmp_path):
    drives = [write_drive(tmp_path / name, 3) for name in ("i24/x.csv", "own/y.csv")]
    (broken := tmp_path / "broken.csv").write_text("time_s,speed_kmh\n0,1\n1,fast\n")

    inputs = read_inputs([*drives, broken, store, store], ["rows"], None)

    assert inputs.tables["trips"]["participant"].to_pylist() == ["P2", "P1", "x", "y"]
    assert inputs.datasets == ["fleet store", "fleet store", "i24", "your drives"]
    assert inputs.tables["rows"]["latitude"].to_pylist()[:3] == [None, 50, 50]
    [message] = inputs.left_out
    assert message.startswith("broken.csv")
    assert read_inputs([store, *reversed(drives)], ["rows"], None).tables == inputs.tables


def test_nothing_to_study_and_a_config_for_a_store_are_refused(store, tmp_path):
    (empty := tmp_path / "empty").mkdir()

    with pytest.raises(SafeGapError, match="no trip to study"):
        read_inputs([empty], [], None)
    with pytest.raises(SafeGapError, match="leave out --config"):
        read_inputs([store], [], Config())
