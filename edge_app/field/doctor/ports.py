"""Which device is really on which serial port, against what the config says."""

import errno
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge_app.config import Config
from edge_app.core.units import SECOND_NS
from edge_app.field.doctor import identify, jobs
from edge_app.field.doctor.finding import Finding, failed, passed, warned
from edge_app.field.doctor.identify import SILENCE, Device, Occupant
from edge_app.sensors.nmea import PATIENCE_NS
from firmware_bridge.frame import BAUD

LISTENING_LIMIT_S, ASKING_LIMIT_S = 10.0, 7.0
PATIENCE_S: dict[Device, float] = {"gps": PATIENCE_NS / SECOND_NS, "range": 3.0}
NAMES: dict[str, str] = {
    "obd": "the ELM327",
    "range": "the FPGA",
    "gps": "the GPS receiver",
    "mobileye": "the CAN adapter",
}
WIRING: dict[Device, str] = {
    "obd": "push the adapter home in the OBD socket, and check its USB cable or its pairing",
    "range": "check that the DE10-Nano is on and programmed, and the wire from JP1 pin 4 to the "
    "Pi's pin 10",
    "gps": "check the receiver's cable and power, and that it is set to send NMEA",
    "mobileye": "check the CAN adapter's USB cable",
}
HANGS = "the port hangs"


class Ports:
    def __init__(self, config: Config, root: Path) -> None:
        self._config = config
        sections: dict[Device, str | None] = {
            "obd": config.obd.port if config.obd else None,
            "range": config.range.port if config.range else None,
            "gps": config.gps.port if config.gps else None,
        }
        if config.mobileye and config.mobileye.interface == "slcan":
            sections["mobileye"] = config.mobileye.channel.partition("@")[0]
        self.configured = {device: path for device, path in sections.items() if path}
        # One name for each port. Its by-id name is the one to advise, as it survives a reboot.
        plugged_in = map(str, sorted((root / "dev/serial/by-id").glob("*")))
        self._names = {os.path.realpath(p): p for p in (*self.configured.values(), *plugged_in)}
        self._occupants: dict[str, Occupant] = {}

    def survey(self, deadline: jobs.Deadline) -> None:
        self._on_each(list(self._names), self._first_look, deadline.within(LISTENING_LIMIT_S))
        silent = [port for port, occupant in self._occupants.items() if occupant == SILENCE]
        self._on_each(silent, self._ask_for_missing, deadline.within(ASKING_LIMIT_S))

    def occupant(self, device: Device) -> Occupant:
        return self._occupants[os.path.realpath(self.configured[device])]

    def problem(self, device: Device) -> Finding | None:
        """None if the device's own reader can now be set to work."""
        path, here = self.configured[device], self.occupant(device)
        if here.kind == device:
            return self._wrong_baud(device, here)
        if here.kind in NAMES:
            detail = f"{path} holds {NAMES[here.kind]}"
        else:
            detail = here.problem or f"{path} gives only {here.kind}"
        if port := self._port_of(device):
            key = "channel" if device == "mobileye" else "port"
            lines = f'{key} = "{self._names[port]}"'
            if self._wrong_baud(device, there := self._occupants[port]):
                lines += f" and baud = {there.baud}"
            detail = f"{NAMES[device]} is on {self._names[port]}, and {detail}"
            return failed(device, detail, f"under [{device}] set {lines}")
        if device == "mobileye" and here == SILENCE:  # Not every adapter tells its version.
            return None
        return failed(device, f"{NAMES[device]} is not found: {detail}", _fix(device, path, here))

    def unconfigured(self) -> Finding:
        for port, occupant in self._occupants.items():
            kind = occupant.kind
            if kind in NAMES and not getattr(self._config, kind):
                detail = f"{NAMES[kind]} is on {self._names[port]}, but the config has no [{kind}]"
                return warned("ports", detail, f"add [{kind}] with that port, or unplug it")
        return passed("ports", f"{len(self._names)} heard; none has a device that the config lacks")

    def _owners(self, port: str) -> list[Device]:
        return [d for d, path in self.configured.items() if os.path.realpath(path) == port]

    def _port_of(self, device: Device) -> str | None:
        return next((port for port, o in self._occupants.items() if o.kind == device), None)

    def _first_look(self, port: str) -> Occupant:
        owners, gps = self._owners(port), self._config.gps
        path = self.configured[owners[0]] if owners else self._names[port]
        baud = gps.baud if gps and "gps" in owners else BAUD
        patience_s = max([identify.LISTEN_S, *(PATIENCE_S.get(device, 0) for device in owners)])
        try:
            heard = identify.listen(path, baud, patience_s)
            return self._ask(path, owners) if heard == SILENCE else heard
        except Exception as error:  # A path that is no serial port raises termios.error.
            return identify.trouble(error, path)

    def _ask_for_missing(self, port: str) -> Occupant:
        missing = [d for d in self.configured if not self._port_of(d)]
        return self._ask(port, [device for device in missing if device not in self._owners(port)])

    def _ask(self, path: str, devices: list[Device]) -> Occupant:
        found = identify.ask_for_slcan(path) if "mobileye" in devices else SILENCE
        if found == SILENCE and "obd" in devices and self._config.obd:
            return identify.ask_for_elm327(path, self._config.obd.baud)
        return found

    def _on_each(
        self, ports: list[str], look: Callable[[str], Occupant], deadline: jobs.Deadline
    ) -> None:
        started = {port: jobs.start(partial(look, port)) for port in ports}
        found = dict(self._occupants)
        for port, job in started.items():
            if deadline.sees_end_of(job) and not job.exception():
                found[port] = job.result()
            else:
                found.setdefault(port, Occupant("error", problem=f"{self._names[port]}: {HANGS}"))
        self._occupants = found

    def _wrong_baud(self, device: Device, found: Occupant) -> Finding | None:
        configured_baud = getattr(getattr(self._config, device), "baud", None)
        if configured_baud in (None, found.baud):
            return None
        detail = f"{NAMES[device]} talks at {found.baud} baud, not {configured_baud}"
        return failed(device, detail, f"under [{device}] set baud = {found.baud}")


def _fix(device: Device, path: str, found: Occupant) -> str:
    if found.errno in (errno.EACCES, errno.EPERM):
        return "put the service's user in the dialout group: run `safegap install` again"
    if found.errno in (errno.EWOULDBLOCK, errno.EBUSY):
        return f"stop the program that holds it, often ModemManager or gpsd: `sudo fuser -v {path}`"
    if "rfcomm" in path and found.errno == errno.ENOENT:
        return "pair the adapter, set bluetooth under [obd], and run `safegap install` again"
    if found.kind == "noise":
        return f"check its ground wire, and that nothing else uses the port; {WIRING[device]}"
    if found.kind == "silence":
        return WIRING[device]
    if device == "range" and found.errno == errno.ENOENT:
        return "correct port under [range], or turn the UART on: run `safegap install` and reboot"
    return f"{WIRING[device]}; or correct its port under [{device}]"
