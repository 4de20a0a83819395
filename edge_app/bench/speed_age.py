"""How old the speed is when a range frame uses it, seen only at the adapter and on the pins."""

from bisect import bisect_right
from statistics import fmean

from edge_app.bench.latency import TRACE_LAG_S
from edge_app.bench.live import QUIETER, ProbedUnit
from edge_app.bench.probes import turned_on_ns
from edge_app.core.units import MILLISECOND_NS
from edge_app.errors import SafeGapError
from edge_app.unit.pins import LED_NAMES

# A light that changes this soon after a frame was sent is that frame's doing.
FRAME_HANDLED_NS = 2 * MILLISECOND_NS


def measure_age_ms(unit: ProbedUnit, duration_s: float) -> float:
    """Each reply changes the light, so the pins tell from which frame on it was in use."""
    obd = unit.obd
    obd.is_probing = True
    unit.run_for(duration_s)
    # Ends on the calm speed.
    unit.wait_for("poll", lambda: len(obd.asked_ns) > 2 and len(obd.asked_ns) % 2 == 0, 0.01)
    obd.is_probing = False
    unit.run_for(TRACE_LAG_S)
    shown_ns = turned_on_ns(unit.rig.trace_path, obd.asked_ns[0], *LED_NAMES)
    return mean_age_ms(obd.asked_ns, shown_ns, unit.fpga.calm_sent_ns)


def mean_age_ms(asked_ns: list[int], shown_ns: list[int], frames_ns: list[int]) -> float:
    """A speed's age counts from its request: the car may have been read at any time since."""
    ages_ns = []
    for frame_ns in frames_ns:
        changes = bisect_right(shown_ns, frame_ns + FRAME_HANDLED_NS)
        if 0 < changes < len(shown_ns):
            ages_ns.append(frame_ns - asked_ns[changes - 1])
    if len(shown_ns) != len(asked_ns) or not ages_ns:
        raise SafeGapError(
            f"{len(asked_ns)} speeds moved the pins {len(shown_ns)} times; {QUIETER}"
        )
    return fmean(ages_ns) / MILLISECOND_NS
