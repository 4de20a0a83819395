"""What the CNN sees of the last seconds of following: how the gap and our speed have moved."""

from collections import deque
from itertools import pairwise
from struct import Struct

from edge_app.core.alerts.track import Track
from edge_app.core.features import FULL, Scale, scaled
from edge_app.core.units import SECOND_NS

SLOTS_PER_S = 10
SLOT_NS = SECOND_NS // SLOTS_PER_S
# In slots before now. Close together at first, where a change of the lead's mind shows.
TAPS = (1, 2, 4, 6, 8, 11, 15, 20, 27, 36, 50, 70)
# For the stretch from each tap to the one before it. The gap's rate within it keeps a change of
# target to one value; its rate since the tap averages the sensor's noise.
TAP_CHANNELS = ("gap_known", "gap_rate_within", "gap_rate_since", "mean_speed_less_present")
RATE_WIDTH_MPS, SPEED_WIDTH_MPS = 3.0, 2.0
USUAL_HEADWAY_OVER_S = 20
SCALES = (
    Scale("speed_mps", 15.0, 15.0),
    Scale("gap_m", 20.0, 20.0),
    Scale("headway_s", 1.5, 1.5),
    Scale("headway_less_usual_s", 0.0, 0.7),
    Scale("reading_step_s", 0.0, 0.5),
    Scale("track_age_s", 0.0, 3.0),
    Scale("track_rate_mps", 0.0, 3.0),
    Scale("track_accel_mps2", 0.0, 1.5),
    Scale("track_less_reading_m", 0.0, 0.5),
    Scale("track_misfit_m", 0.0, 0.1),
    Scale("track_stepped_m", 0.0, 0.5),
)
VALUES = len(TAPS) * len(TAP_CHANNELS) + len(SCALES)
NOBODY_AHEAD = bytes(VALUES)

_PACKED = Struct(f"{VALUES}b")
_NO_TRACK = (None,) * 6
_STRETCHES = tuple(
    (tap, tap - newer, SLOTS_PER_S / (tap - newer), SLOTS_PER_S / tap)
    for newer, tap in pairwise((0, *TAPS))
)


class Following:
    """Keeps gap and speed on a 10 Hz grid, whatever the sensors' rates."""

    def __init__(self, start_ns: int) -> None:
        self.due_ns = start_ns
        self._before: tuple[int, float | None, float | None] = (start_ns, None, None)
        self._step_ns = 0
        # Newest first. A running sum of speeds gives the mean over any stretch in one subtraction,
        # and a mean recovers what rounding to whole km/h lost.
        self._slots: deque[tuple[float | None, float, int]] = deque(
            [(None, 0.0, 0)] * (TAPS[-1] + 1), TAPS[-1] + 1
        )
        self._usual_headway_s: float | None = None

    def add(self, t_ns: int, gap_m: float | None, speed_mps: float | None) -> None:
        """Fills the slots up to `t_ns`, on a straight line from the readings before."""
        if t_ns < self.due_ns:
            return
        before_ns, before_m, before_mps = self._before
        self._before, self._step_ns = (t_ns, gap_m, speed_mps), t_ns - before_ns
        _, speed_sum_mps, speeds = self._slots[0]
        while self.due_ns <= t_ns:
            slot_m, slot_mps = gap_m, speed_mps
            if self.due_ns < t_ns:
                back = (t_ns - self.due_ns) / (t_ns - before_ns)
                slot_m = _between(gap_m, before_m, back)
                slot_mps = _between(speed_mps, before_mps, back)
            if slot_mps is not None:
                speed_sum_mps += slot_mps
                speeds += 1
            self._slots.appendleft((slot_m, speed_sum_mps, speeds))
            self.due_ns += SLOT_NS

    def encode(self, t_ns: int, gap_m: float, speed_mps: float, lead: Track | None) -> bytes:
        """For each second with a vehicle ahead, as it also keeps the driver's usual headway."""
        headway_s = gap_m / speed_mps
        usual_s = headway_s if self._usual_headway_s is None else self._usual_headway_s
        self._usual_headway_s = usual_s + (headway_s - usual_s) / USUAL_HEADWAY_OVER_S
        slots, values = self._slots, list[int]()
        newer_m: float | None = gap_m
        _, newer_sum_mps, newer_speeds = slots[0]
        for tap, length, within_hz, since_hz in _STRETCHES:
            tap_m, sum_mps, speeds = slots[tap]
            faster = 0
            if 2 * (count := newer_speeds - speeds) >= length:
                faster_mps = (newer_sum_mps - sum_mps) / count - speed_mps
                faster = int(FULL * faster_mps / (abs(faster_mps) + SPEED_WIDTH_MPS))
            if tap_m is None:
                values += (0, 0, 0, faster)
            else:
                within_mps = 0.0 if newer_m is None else (newer_m - tap_m) * within_hz
                since_mps = (gap_m - tap_m) * since_hz
                values += (
                    FULL,
                    int(FULL * within_mps / (abs(within_mps) + RATE_WIDTH_MPS)),
                    int(FULL * since_mps / (abs(since_mps) + RATE_WIDTH_MPS)),
                    faster,
                )
            newer_m, newer_sum_mps, newer_speeds = tap_m, sum_mps, speeds
        track = _NO_TRACK if lead is None else _track(t_ns, gap_m, lead)
        now = (speed_mps, gap_m, headway_s, headway_s - usual_s, self._step_ns / SECOND_NS)
        return _PACKED.pack(*values, *scaled(now + track, SCALES))


def _track(t_ns: int, gap_m: float, lead: Track) -> tuple[float, ...]:
    age_s, off_m = (t_ns - lead.born_ns) / SECOND_NS, lead.gap_m - gap_m
    return age_s, lead.rate_mps, lead.accel_mps2, off_m, lead.misfit_m2**0.5, lead.stepped_m


def _between(now: float | None, before: float | None, back: float) -> float | None:
    return None if now is None or before is None else now + (before - now) * back
