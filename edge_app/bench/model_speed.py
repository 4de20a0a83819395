"""What the CNN costs the engine each second: its features, the inference and the forecast."""

import time
from statistics import median

from edge_app.core.alerts.track import SensorNoise, Track
from edge_app.core.engine import run_drive
from edge_app.core.observer import Observer
from edge_app.core.outputs import Row
from edge_app.core.samples import Gap, Speed, Start
from edge_app.core.settings import Rules, Settings
from edge_app.core.units import SECOND_NS
from edge_app.model import Model

SECONDS, RATE_HZ = 2000, 10
SPEED_KMH = 72.0


def call_us(model: Model) -> float:
    """The median call while following a tracked vehicle, when both inputs have to be built."""
    settings = Settings(Rules(speed_limit_kmh=80.0))
    gaps = [
        Gap(step * SECOND_NS // RATE_HZ, "file", 30 + abs(step % 200 - 100) / 20)
        for step in range(SECONDS * RATE_HZ + 1)
    ]
    samples = (each for gap in gaps for each in (Speed(gap.t_ns, "file", SPEED_KMH), gap))
    rows = [o for o in run_drive(Start(0), samples, settings, None) if isinstance(o, Row)]
    observer = Observer(0, settings.rules.segment_s, model.classify)
    lead, took_ns = Track(0, 35.0, SensorNoise()), []
    for row in rows:
        for gap in gaps[(row.time_s - 1) * RATE_HZ + 1 : row.time_s * RATE_HZ + 1]:
            observer.add_gap(gap.t_ns, gap, SPEED_KMH)
        began_ns = time.perf_counter_ns()
        observer.add_row(row, lead)
        took_ns.append(time.perf_counter_ns() - began_ns)
    return round(median(took_ns) / 1000, 1)
