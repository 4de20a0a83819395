"""The supply's ignition line, which should be high while the engine runs."""

from edge_app.core.samples import Ignition
from edge_app.field.doctor.finding import Finding, failed, passed
from edge_app.field.doctor.watch import Heard

WIRES = "check its fuse, the optocoupler's direction and ignition_pin under [power]"
GPIO_FIX = "run `safegap install` again, for the GPIO package and group"


def check_ignition(heard: Heard) -> Finding:
    levels = {sample.on for sample in heard.all(Ignition)}
    if not levels:
        return heard.nothing("ignition", f"check [power], or {GPIO_FIX}")
    if len(levels) > 1:
        return failed("ignition", "flickers between on and off", "mend its loose wire")
    if True in levels:
        return passed("ignition", "reads on")
    return failed("ignition", "reads off", f"start the engine; if it runs, {WIRES}")
