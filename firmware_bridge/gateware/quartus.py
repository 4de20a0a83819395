# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""The files that Quartus needs to build the design for the DE10-Nano."""

from pathlib import Path

from amaranth.back import verilog
from amaranth.hdl import IOPort
from amaranth.lib import io

from firmware_bridge.gateware.bridge import Bridge
from firmware_bridge.gateware.pins import CLOCK_HZ, DEVICE, PINS

TOP = "safegap"
NOTICE = "Written by `safegap gateware`, which overwrites any change."


def write_project(out: Path) -> list[Path]:
    out.mkdir(parents=True, exist_ok=True)
    texts = {
        out / f"{TOP}.v": f"// {NOTICE}\n{verilog_text(CLOCK_HZ)}",
        out / f"{TOP}.qsf": _commented(_settings()),
        out / f"{TOP}.sdc": _commented(_timing_constraints()),
        out / f"{TOP}.qpf": _commented([f'PROJECT_REVISION = "{TOP}"']),
    }
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8")
    return list(texts)


def _commented(lines: list[str]) -> str:
    return "\n".join([f"# {NOTICE}", *lines, ""])


def verilog_text(clock_hz: int) -> str:
    pads = {pin.name: IOPort(1, name=pin.name) for pin in PINS}
    ports = {pin.name: io.SingleEndedPort(pads[pin.name], direction=pin.direction) for pin in PINS}
    # Source locations would make the file differ from one checkout to the next.
    text: str = verilog.convert(
        Bridge(clock_hz, ports), name=TOP, ports=list(pads.values()), emit_src=False
    )
    return text


def _settings() -> list[str]:
    settings = {
        "FAMILY": '"Cyclone V"',
        "DEVICE": DEVICE,
        "TOP_LEVEL_ENTITY": TOP,
        "VERILOG_FILE": f"{TOP}.v",
        "SDC_FILE": f"{TOP}.sdc",
        "PROJECT_OUTPUT_DIRECTORY": "output_files",
        "GENERATE_RBF_FILE": "ON",
        # The other pins are wired to the board's HDMI and ADC chips, and must not be driven.
        "RESERVE_ALL_UNUSED_PINS_WEAK_PULLUP": '"AS INPUT TRI-STATED WITH WEAK PULL-UP"',
    }
    lines = [f"set_global_assignment -name {name} {value}" for name, value in settings.items()]
    for pin in PINS:
        lines += [
            "",
            f"set_location_assignment PIN_{pin.ball} -to {pin.name}",
            f'set_instance_assignment -name IO_STANDARD "3.3-V LVTTL" -to {pin.name}',
        ]
        if pin.direction == "io":  # An unplugged lidar then reads as a NAK, not as noise.
            lines.append(f"set_instance_assignment -name WEAK_PULL_UP_RESISTOR ON -to {pin.name}")
    return lines


def _timing_constraints() -> list[str]:
    inputs = " ".join(pin.name for pin in PINS if pin.direction != "o" and pin.name != "clock")
    outputs = " ".join(pin.name for pin in PINS if pin.direction != "i")
    return [
        f"create_clock -name clock -period {1e9 / CLOCK_HZ:.3f} [get_ports clock]",
        "derive_clock_uncertainty",
        "# Every input is synchronised, and no output has a deadline under a microsecond.",
        f"set_false_path -from [get_ports {{{inputs}}}]",
        f"set_false_path -to [get_ports {{{outputs}}}]",
    ]
