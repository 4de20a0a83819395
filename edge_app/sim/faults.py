"""Breaks a rig's devices, on demand or at random."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from edge_app.sim.rig import Rig
from edge_app.sim.stage import Fault

ON_THE_WIRE: tuple[Fault, ...] = ("unplugged", "silent", "noise", "late")
FAULTS: dict[str, tuple[Fault, ...]] = {
    "obd": (*ON_THE_WIRE, "frozen", "wild", "reset"),
    "range": (*ON_THE_WIRE, "repeating", "frozen", "wild", "reset"),
    "imu": ("unplugged", "noise", "late", "frozen", "wild", "reset"),
    "mobileye": (*ON_THE_WIRE, "frozen", "reset"),
    "gps": (*ON_THE_WIRE, "repeating"),
}
LASTS_S = (0.3, 10.0)
RESTS_S = (20.0, 45.0)


def set_fault(rig: Rig, device: str, fault: Fault | None) -> None:
    """None mends it."""
    emulators = {"obd": rig.obd, "range": rig.fpga, "mobileye": rig.mobileye, "gps": rig.gps}
    if emulator := emulators.get(device):
        emulator.line.set_fault(fault)
    elif device == "imu" and rig.i2c:
        rig.i2c.set_fault(fault)


@dataclass
class Outage:
    device: str
    fault: Fault
    start_s: float
    end_s: float


class RandomFaults:
    """Each device fails and mends on its own schedule, so faults overlap."""

    def __init__(self, rig: Rig, seed: int, on_outage: Callable[[Outage], None]) -> None:
        self._rig = rig
        self._random = Random(seed)
        self._on_outage = on_outage
        self._stopped = False
        for device in FAULTS:
            if device in rig.tables:
                self._plan(device, self._random.uniform(1, RESTS_S[0]))

    def stop(self) -> None:
        """Faults under way run their course."""
        self._stopped = True

    def _plan(self, device: str, in_s: float) -> None:
        stage = self._rig.stage
        fault, lasts_s = self._random.choice(FAULTS[device]), self._random.uniform(*LASTS_S)

        def fail() -> None:
            if self._stopped:
                return
            set_fault(self._rig, device, fault)
            self._on_outage(Outage(device, fault, stage.time_s, stage.time_s + lasts_s))
            stage.after(lasts_s, mend)

        def mend() -> None:
            set_fault(self._rig, device, None)
            self._plan(device, self._random.uniform(*RESTS_S))

        stage.after(in_s, fail)
