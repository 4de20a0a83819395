"""The FPGA's link, the lidar and the ultrasonic sensors."""

from statistics import median

from edge_app.core.checks.range_check import BABBLING, COVERED_M, RangeCheck
from edge_app.core.samples import DEFAULT_TTL_NS, Gap, LinkErrors, Source
from edge_app.core.units import SECOND_NS
from edge_app.field.doctor.finding import Finding, failed, passed, warned
from edge_app.field.doctor.ports import WIRING
from edge_app.field.doctor.watch import Heard
from firmware_bridge.frame import RATE_HZ

WIRES: dict[Source, str] = {
    "lidar": "check its 5 V, and SCL and SDA on JP1 pins 1 and 2, each with its pull-up",
    "ultrasonic_a": "check its 5 V, trigger on JP1 pin 5 and echo on pin 6; if it is not fitted, "
    "lower ultrasonics under [range]",
    "ultrasonic_b": "check its 5 V, trigger on JP1 pin 7 and echo on pin 8; if it is not fitted, "
    "lower ultrasonics under [range]",
}
WARN_LOST_SHARE, FAIL_LOST_SHARE = 0.02, 0.2
TOUCHING_M = 0.15  # Nobody parks this near a wall.
SURE_ECHO_M = 2.5  # What the lidar sees this near, an ultrasonic sensor should hear.
UNCOVER = "take off its film or cover, and aim it clear of the grille, bonnet and glass"


def check_link(lidar: Heard) -> Finding:
    if not lidar.all(Gap):
        return lidar.nothing("range", WIRING["range"])
    lost = sum(errors.lost_frames for errors in lidar.all(LinkErrors))
    sent = RATE_HZ * (lidar.ended_ns - lidar.arrivals[0][0]) / SECOND_NS
    share = min(1.0, lost / max(sent, 1))
    detail = f"the FPGA's frames arrive, {share:.0%} lost"
    if share < WARN_LOST_SHARE:
        return passed("range", detail)
    fix = "check the link's ground wire, shorten it, and keep it from ignition leads"
    return (warned if share < FAIL_LOST_SHARE else failed)("range", detail, fix)


def target_m(heard: Heard) -> float | None:
    gaps = heard.all(Gap)
    distances_m = [gap.gap_m for gap in gaps if gap.gap_m is not None]
    return median(distances_m) if 2 * len(distances_m) > len(gaps) else None


def check_ranger(source: Source, heard: Heard, lidar_m: float | None) -> Finding:
    gaps, wires = heard.all(Gap), WIRES[source]
    if not gaps:
        return heard.nothing(source, wires)
    faults = sum(not gap.valid for gap in gaps)
    if 2 * faults > len(gaps):
        return failed(source, "does not answer the FPGA", wires)
    check, wild = RangeCheck(source), 0
    for gap in gaps:
        check.accepts(gap, 0.0)
        wild += check.problem == BABBLING
    gap_m = target_m(heard)
    if 2 * wild > len(gaps):
        finding = failed(source, BABBLING, f"keep the space ahead still; {wires}")
    elif faults:
        finding = warned(source, "now and then does not answer the FPGA", wires)
    else:
        finding = _judge_distance(source, gap_m, lidar_m)
    return heard.timed(finding, Gap, DEFAULT_TTL_NS, wires)


def _judge_distance(source: Source, gap_m: float | None, lidar_m: float | None) -> Finding:
    if gap_m is None and source == "lidar":
        fix = "hold a board ahead and check again; if it is not seen, uncover and aim the lidar"
        return warned(source, "answers, but sees no target", fix)
    if gap_m is None and lidar_m is not None and COVERED_M <= lidar_m < SURE_ECHO_M:
        detail = f"hears no echo, though the lidar sees something at {lidar_m:.1f} m"
        return warned(source, detail, "aim it straight ahead, with no glass in front")
    if gap_m is None:
        return passed(source, "nothing within reach")
    if gap_m < TOUCHING_M:
        return failed(source, f"is covered: it reads {gap_m:.2f} m", UNCOVER)
    if gap_m < COVERED_M:
        return warned(source, f"reads only {gap_m:.2f} m", f"if nothing stands there, {UNCOVER}")
    return passed(source, f"{gap_m:.2f} m")
