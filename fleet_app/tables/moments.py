"""The seconds around each alert, as the engine believed them."""

from array import array
from collections import deque
from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from edge_app.core.alerts.arbiter import MUTED
from edge_app.core.engine import Listener
from edge_app.core.outputs import Alert, Output, Row
from edge_app.core.samples import Gap, Sample, Source, Start
from edge_app.core.settings import Settings
from edge_app.core.units import SECOND_NS

BEFORE_NS, AFTER_NS = 15 * SECOND_NS, 5 * SECOND_NS
WARM_UP_NS = 3 * SECOND_NS  # For the engine's checks to accept the sensors.
STEP_NS = SECOND_NS // 10
COLUMNS = (
    *("alert", "time_s", "speed_kmh", "gap_m", "gap_valid", "accel_long_mps2", "accel_lat_mps2"),
    *("yaw_rate_dps", "brake", "speed_limit_kmh"),
)


def is_due(alert: Alert) -> bool:
    """It sounded, or only a baseline or the driver's mute kept it silent."""
    return alert.sounded or alert.silenced or alert.reason.endswith(MUTED)


class Moments:
    """Keeps only the last half minute of samples, so that a long drive needs no more memory."""

    def __init__(self, start: Start, settings: Settings) -> None:
        self._start, self._settings = start, settings
        self._alert_count = 0
        self._waiting: deque[tuple[int, int]] = deque()  # Each alert's number and time.
        self.recent: deque[Sample] = deque()
        self._cells = array("d")  # Row after row. Each alert has 200, so objects would add up.

    def columns(self) -> dict[str, NDArray[np.float64]]:
        """With NaN for unknown."""
        return dict(zip(COLUMNS, np.array(self._cells).reshape(-1, len(COLUMNS)).T, strict=True))

    def add_output(self, output: Output) -> None:
        if type(output) is Alert:
            if is_due(output):
                self._waiting.append((self._alert_count, output.t_ns))
            self._alert_count += 1
        elif type(output) is Row:
            while self._waiting and self._waiting[0][1] + AFTER_NS < output.t_ns:
                self._cut(*self._waiting.popleft())
            oldest_ns = output.t_ns - AFTER_NS - BEFORE_NS - WARM_UP_NS - SECOND_NS
            while self.recent and self.recent[0].t_ns < oldest_ns:
                self.recent.popleft()

    def finish(self) -> None:
        while self._waiting:
            self._cut(*self._waiting.popleft())

    def _cut(self, alert: int, alert_ns: int) -> None:
        start = self._start
        steps_before = min(BEFORE_NS, alert_ns - start.t_ns) // STEP_NS
        due_ns = alert_ns - steps_before * STEP_NS
        begin = Start(max(start.t_ns, due_ns - WARM_UP_NS), start.sensors, start.calibration)
        engine, last_ns = Listener(begin, self._settings, None), 0
        heard: dict[Source, Gap] = {}
        for sample in self.recent:
            while due_ns < sample.t_ns and due_ns <= alert_ns + AFTER_NS:
                self._read(engine, alert, due_ns, heard)
                due_ns += STEP_NS
            if due_ns > alert_ns + AFTER_NS:
                return
            if (last_ns := sample.t_ns) >= begin.t_ns:
                engine.step(sample)
                if type(sample) is Gap:
                    heard[sample.source] = sample
        if due_ns == last_ns:
            self._read(engine, alert, due_ns, heard)

    def _read(self, engine: Listener, alert: int, t_ns: int, heard: dict[Source, Gap]) -> None:
        readings = engine.readings
        speed_kmh = readings.speed_kmh(t_ns)
        gap, limit_kmh = readings.gap(t_ns, speed_kmh), readings.speed_limit_kmh(t_ns)
        switches, brake = readings.car_signals(t_ns), readings.signal("brake", t_ns)
        # The engine holds a gap into a drop-out, but its tracker gets it only once. Written again,
        # it would tell a replay's tracker that the car ahead had stopped coming nearer.
        newest = heard.get(gap.source) if gap else None
        is_held = gap and newest and newest.t_ns > gap.t_ns and newest.gap_m is None
        row = (
            alert,
            (t_ns - self._start.t_ns) / SECOND_NS,
            speed_kmh,
            gap.gap_m if gap and not is_held else None,
            gap is not None,
            readings.signal("accel_long_mps2", t_ns),
            readings.signal("accel_lat_mps2", t_ns),
            readings.signal("yaw_rate_dps", t_ns),
            switches.brake if switches else None if brake is None else brake > 0,
            None if limit_kmh == inf else limit_kmh,
        )
        self._cells.fromlist([nan if cell is None else cell for cell in row])
