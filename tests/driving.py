"""Builds drives for the engine's tests."""

from edge_app.core.engine import run_drive
from edge_app.core.outputs import Alert, Display
from edge_app.core.samples import Gap, Signal, Speed, Start, Tick
from edge_app.core.settings import Settings
from edge_app.core.units import to_ns

BLIND = "blind"


def at(value, time_s):
    return value(time_s) if callable(value) else value


def samples(seconds, speed_kmh, gap_m=None, rate_hz=10, **signals):
    """Each quantity is a constant or a function of time. A gap of BLIND gives no reading."""
    ttl_ns = to_ns(max(0.5, 2.5 / rate_hz))
    for step in range(round(seconds * rate_hz) + 1):
        time_s = step / rate_hz
        t_ns = to_ns(time_s)
        if (speed := at(speed_kmh, time_s)) is not None:
            yield Speed(t_ns, "file", speed, ttl_ns)
        for name, value in signals.items():
            yield Signal(t_ns, name, at(value, time_s), ttl_ns)
        gap = at(gap_m, time_s)
        yield Tick(t_ns) if gap == BLIND else Gap(t_ns, "file", gap, ttl_ns=ttl_ns)


def run(drive, settings=None, classify=None, sensors=(), start_ns=0):
    return list(run_drive(Start(start_ns, sensors), drive, settings or Settings(), classify))


def only(kind, outputs):
    return [output for output in outputs if isinstance(output, kind)]


def sounded(outputs):
    return [(a.kind, round(a.t_ns / 1e9, 2)) for a in only(Alert, outputs) if a.sounded]


def display_at(outputs, time_s):
    shown = [d for d in only(Display, outputs) if d.t_ns <= to_ns(time_s)]
    return shown[-1] if shown else Display(0, "blind", None, False)
