import shutil

import pytest
from gateware.bench import compile_design
from gateware.rig import Rig

QUICK_CLOCK_HZ = 4_000_000


def _need_verilator():
    if missing := [tool for tool in ("verilator", "g++", "make") if not shutil.which(tool)]:
        pytest.skip(f"simulating the gateware needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def project(safegap, tmp_path_factory):
    """The folder that `safegap gateware` writes."""
    pytest.importorskip("amaranth", reason="the gateware extra is not installed")
    out = tmp_path_factory.mktemp("project") / "new" / "folder"
    result = safegap("gateware", "--out", out)
    assert (result.returncode, result.stderr) == (0, "")
    return out


@pytest.fixture(scope="session")
def quick_design(tmp_path_factory):
    _need_verilator()
    pytest.importorskip("amaranth", reason="the gateware extra is not installed")
    from firmware_bridge.gateware.quartus import verilog_text

    return compile_design(verilog_text(QUICK_CLOCK_HZ), tmp_path_factory.mktemp("quick"))


@pytest.fixture(scope="session")
def board_design(project, tmp_path_factory):
    _need_verilator()
    return compile_design((project / "safegap.v").read_text(), tmp_path_factory.mktemp("board"))


@pytest.fixture(params=["4MHz", pytest.param("50MHz", marks=pytest.mark.soak)])
def rig(request):
    """Times are the same at either clock; the slow one has fewer cycles to simulate."""
    if request.param == "50MHz":
        rig = Rig(request.getfixturevalue("board_design"), 50_000_000)
    else:
        rig = Rig(request.getfixturevalue("quick_design"), QUICK_CLOCK_HZ)
    yield rig
    rig.close()


@pytest.fixture(scope="session")
def board_run(board_design):
    """The very file that Quartus gets, run for 0.4 s at 50 MHz with healthy sensors."""
    rig = Rig(board_design, 50_000_000)
    rig.run_ms(400)
    yield rig
    rig.close()
