"""The Mobileye, and the CAN interface that it is heard on."""

from pathlib import Path

from edge_app.config import MobileyeConfig
from edge_app.core.checks.intake import camera_problem
from edge_app.core.samples import DEFAULT_TTL_NS, Camera, Gap, Speed
from edge_app.field.doctor.finding import Finding, failed, passed, warned
from edge_app.field.doctor.watch import Heard

INTERFACE_IS_UP = 0x1  # IFF_UP
CAN_HARDWARE = "280"  # ARPHRD_CAN


def find_can_interface(config: MobileyeConfig, root: Path) -> Finding | None:
    """None if it is there and up."""
    name, interfaces = config.channel, root / "sys/class/net"
    types = sorted(interfaces.glob("*/type"))
    names = [path.parent.name for path in types if path.read_text().strip() == CAN_HARDWARE]
    if name not in names:
        fix = (
            "seat the CAN HAT, check interrupt_pin under [mobileye], run `safegap install`, reboot"
        )
        if names:
            fix = f'under [mobileye] set channel = "{names[0]}"'
        return failed("mobileye", f"there is no CAN interface {name}", fix)
    if not int((interfaces / name / "flags").read_text(), 16) & INTERFACE_IS_UP:
        return failed("mobileye", f"{name} is down", "run `safegap install` again, and reboot")
    return None


def check_mobileye(config: MobileyeConfig, heard: Heard) -> Finding:
    wiring = (
        "check that the Mobileye is on, that CAN-H and CAN-L are not swapped, the 120 ohm ends, "
        f"and under [mobileye] bitrate (now {config.bitrate}, usually 500000)"
    )
    if config.interface == "socketcan":
        wiring += " and oscillator_hz against the HAT's crystal"
    frames = heard.all(Camera)
    if not frames:
        return heard.nothing("mobileye", wiring)
    camera, problem = frames[-1], camera_problem(frames[-1])
    if problem and (camera.error_code is not None or camera.maintenance):
        finding = failed("mobileye", problem, "have it checked with Mobileye's own set-up tool")
    elif problem:
        finding = warned("mobileye", problem, "clean the windscreen, and check again in daylight")
    elif camera.tamper:
        finding = warned("mobileye", "reports tampering", "check its mount and its cables")
    elif not heard.all(Speed):
        fix = "connect its speed signal, without which it gives no headway"
        finding = warned("mobileye", "does not get the car's speed", fix)
    else:
        gives = "headway, speed, obstacles" if heard.all(Gap) else "headway and speed"
        finding = passed("mobileye", gives)
    return heard.timed(finding, Camera, DEFAULT_TTL_NS, wiring)
