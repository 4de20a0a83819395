"""Checks every fitted sensor: finds each, then watches those that are where the config says."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from edge_app.config import Config
from edge_app.core.readings import ULTRASONICS
from edge_app.core.samples import Source
from edge_app.core.vectors import Vector
from edge_app.field.doctor import distance, imus, jobs, speed
from edge_app.field.doctor.camera import check_mobileye, find_can_interface
from edge_app.field.doctor.finding import Finding, failed, warned
from edge_app.field.doctor.gps import check_gps
from edge_app.field.doctor.ignition import check_ignition
from edge_app.field.doctor.ports import Ports
from edge_app.field.doctor.watch import Heard, Hearing, watch

WATCH_LIMIT_S = 25.0  # An ELM327 searching every protocol needs most of this.
LEAST_WATCH_S = 12.0
I2C_LIMIT_S = 4.0
PROTOCOL_LIMIT_S = 2.0
LETTING_GO_S = 1.0


class SensorChecks:
    """What it has found stays readable if a later step hangs."""

    def __init__(self, config: Config, root: Path, say: Callable[[str], None]) -> None:
        self._config, self._root, self._say = config, root, say
        self._ports = Ports(config, root)
        self._found: dict[str, Finding] = {}
        self.hearing: Hearing = defaultdict(Heard)

    def run(self, deadline: jobs.Deadline, calibrated_up: Vector | None) -> None:
        self._say("Finding what is on each port")
        self._find(deadline.within(deadline.left_s, sparing_s=LEAST_WATCH_S))
        absent: dict[str, Any] = {n: None for n in self._found if n != "ports"}
        present = replace(self._config, **absent)
        self._say(f"Reading {len(present.sensors())} sensors")
        spare_s = PROTOCOL_LIMIT_S + LETTING_GO_S
        self.hearing = watch(present, deadline.within(WATCH_LIMIT_S, spare_s))
        self._judge(present, calibrated_up)
        if present.obd:
            asking = jobs.start(partial(speed.read_protocol, present.obd))
            is_told = deadline.within(PROTOCOL_LIMIT_S).sees_end_of(asking)
            protocol = asking.result() if is_told and not asking.exception() else None
            volts, low_volts = self._ports.occupant("obd").volts, present.power.low_battery_volts
            self._add(speed.check_obd(present.obd, self.hearing, protocol, volts, low_volts))

    def findings(self, why_unchecked: str) -> list[Finding]:
        config, found = self._config, dict(self._found)
        names: list[str] = ["ports", *config.sensors(), "speed"]
        if config.range:
            names.insert(names.index("lidar"), "range")
        if not (config.range or config.mobileye):
            detail = "no sensor measures the gap, so there are no collision or headway warnings"
            found["distance"] = warned("distance", detail, "add [range] or [mobileye]")
            names.append("distance")
        if "range" in found and "lidar" not in found:
            for name in ("lidar", *ULTRASONICS):
                found[name] = warned(name, "not checked", "mend the range line first")
        return [
            found.get(name) or failed(name, f"not checked: {why_unchecked}", "run the doctor again")
            for name in names
        ]

    def _add(self, finding: Finding | None) -> None:
        if finding:
            self._found[finding.check] = finding

    def _find(self, deadline: jobs.Deadline) -> None:
        config, i2c_deadline = self._config, deadline.within(I2C_LIMIT_S)
        on_i2c = jobs.start(partial(imus.find_imus, config))
        self._ports.survey(deadline)
        self._add(self._ports.unconfigured())
        for device in self._ports.configured:
            self._add(self._ports.problem(device))
        if config.mobileye and config.mobileye.interface == "socketcan":
            self._add(find_can_interface(config.mobileye, self._root))
        if i2c_deadline.sees_end_of(on_i2c):
            for finding in on_i2c.result():
                self._add(finding)
        else:
            for source in imus.fitted_imus(config):
                fix = "look for a short or a swap on SDA and SCL, then cut the unit's power once"
                self._add(failed(source, "the I2C bus hangs", fix))

    def _judge(self, present: Config, calibrated_up: Vector | None) -> None:
        hearing, fitted = self.hearing, present.sensors()
        if present.range:
            self._add(link := distance.check_link(hearing["lidar"]))
            lidar_m = distance.target_m(hearing["lidar"])
            rangers: tuple[Source, ...] = ("lidar", *ULTRASONICS)
            for source in rangers:
                if source in fitted and link.verdict != "FAIL":
                    self._add(distance.check_ranger(source, hearing[source], lidar_m))
        for source in imus.fitted_imus(present):
            up = calibrated_up if source == "imu" else None
            self._add(imus.check_imu(source, hearing[source], up))
        if present.mobileye:
            self._add(check_mobileye(present.mobileye, hearing["mobileye"]))
        if present.gps:
            self._add(check_gps(hearing["gps"]))
        if "ignition" in fitted:
            self._add(check_ignition(hearing["ignition"]))
        self._add(speed.check_speed(hearing, self._config.sensors()))
