"""What `safegap gateware` writes, and what the docs say of it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from firmware_bridge.gateware.pins import PINS

ROOT = Path(__file__).parents[2]
FPGA_PAGE = (ROOT / "docs" / "fpga.md").read_text(encoding="utf-8")


def test_every_port_has_its_own_pin_a_voltage_and_a_timing_constraint(project):
    verilog, qsf, sdc = ((project / f"safegap.{ext}").read_text() for ext in ("v", "qsf", "sdc"))
    ports = set(re.search(r"^module safegap\((.*)\);", verilog, re.M)[1].split(", "))
    balls = {port: ball for ball, port in re.findall(r"PIN_(\w+) -to (\w+)", qsf)}

    assert set(balls) == ports
    assert len(set(balls.values())) == len(ports)
    assert set(re.findall(r'"3.3-V LVTTL" -to (\w+)', qsf)) == ports
    assert ports <= set(re.findall(r"\w+", sdc))
    assert balls["clock"] == "V11"
    assert "-period 20.000 [get_ports clock]" in sdc


def test_project_names_the_board_and_files_that_exist(project):
    qsf = (project / "safegap.qsf").read_text()

    assert 'PROJECT_REVISION = "safegap"' in (project / "safegap.qpf").read_text()
    assert "-name DEVICE 5CSEBA6U23I7" in qsf
    assert [(project / n).is_file() for n in re.findall(r"name \w+_FILE (\w+\.\w+)", qsf)] == [1, 1]
    assert str(ROOT) not in (project / "safegap.v").read_text()


def test_lidar_lines_are_only_ever_pulled_low(project):
    drivers = re.findall(r"assign (lidar_(?:scl|sda|enable)) = (.*);", _verilog(project))

    assert sorted(drivers) == [
        (f"lidar_{line}", "oe ? 1'h0 : 1'bz") for line in ("enable", "scl", "sda")
    ]


def _verilog(project):
    return (project / "safegap.v").read_text().replace("1'hz", "1'bz")


def test_docs_give_the_pins_that_the_design_uses():
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \| (?:JP1 pin (\d+))?", FPGA_PAGE, re.M)

    assert rows == [(pin.name, pin.ball, str(pin.header_pin or "")) for pin in PINS]


@pytest.mark.skipif(not shutil.which("yosys"), reason="synthesis needs yosys")
def test_yosys_synthesises_it_for_cyclone_v_in_the_documented_size(project, tmp_path):
    script = "synth_intel_alm -family cyclonev -top safegap; check -assert; write_json net.json"
    subprocess.run(["yosys", "-q", "-p", script, project / "safegap.v"], cwd=tmp_path, check=True)
    netlist = json.loads((tmp_path / "net.json").read_text())
    cells = [cell["type"] for cell in netlist["modules"]["safegap"]["cells"].values()]

    assert {cell for cell in cells if not cell.startswith("MISTRAL_")} <= {"$_TBUF_"}
    assert not [cell for cell in cells if re.search("M10K|MLAB|MUL", cell)]
    for prefix in ("MISTRAL_ALUT", "MISTRAL_FF"):
        documented = int(re.search(rf"`{prefix}\*?`\) \| ([\d,]+)", FPGA_PAGE)[1].replace(",", ""))
        # Versions of yosys map logic a little differently.
        assert sum(cell.startswith(prefix) for cell in cells) == pytest.approx(documented, rel=0.15)


def test_without_the_extra_the_command_says_which_to_install(tmp_path):
    program = (
        "import sys; sys.modules['amaranth'] = None; from edge_app.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "gateware", "--out", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 1
    assert re.fullmatch(r"safegap: .*pip install '\.\[gateware\]'.*\n", result.stderr)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("clock_hz", [1_000_000, 12_500_000])
def test_a_clock_that_cannot_keep_the_timings_is_refused(clock_hz):
    timing = pytest.importorskip("firmware_bridge.gateware.timing", exc_type=ImportError)

    with pytest.raises(ValueError, match="whole number of MHz"):
        timing.cycles_per_us(clock_hz)
