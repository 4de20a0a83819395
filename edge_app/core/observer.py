"""Shows the drive to the CNN once a second, and turns its answer into the engine's terms."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from edge_app.core import features, following
from edge_app.core.alerts.kinematics import FORECAST_S, headway_forecast_s
from edge_app.core.alerts.track import Track
from edge_app.core.alerts.tracker import FOLLOWED_NS
from edge_app.core.outputs import Row
from edge_app.core.samples import Gap
from edge_app.core.units import KMH_PER_MPS, SECOND_NS

# The CNN forecasts only where it has been taught to. Elsewhere both speeds are taken to hold.
FORECAST_FROM_KMH, FORECAST_WITHIN_S = 10.0, 6.0
# It corrects a physical guess by at most these, so that its int8 steps stay small.
GAP_CORRECTION_M, SPEED_CHANGE_MPS = 8.0, 5.0
# A faster rate is as often a change of target as a movement; the CNN adds what it believes of it.
GUESSED_RATE_MPS = 3.0
LEAST_SPEED_SHARE = 0.25
UNCHECKED_MPS, UNCHECKED_MPS2, UNCHECKED_TTC_S, UNCHECKED_MISFIT_M = 3.5, 0.3, 6.0, 0.15

# A model is refused unless its manifest holds exactly this. Raise the version when a change to the
# features alters a value without showing here.
SCHEMA = {
    "version": 2,
    "segment": {
        "steps": features.WINDOW_STEPS,
        "hold_s": features.HOLD_S,
        "masks": list(features.MASKS),
        "signals": [scale._asdict() for scale in features.SCALES],
    },
    "following": {
        "taps_s": [tap / following.SLOTS_PER_S for tap in following.TAPS],
        "tap_channels": list(following.TAP_CHANNELS),
        "tap_widths_mps": [following.RATE_WIDTH_MPS, following.SPEED_WIDTH_MPS],
        "signals": [scale._asdict() for scale in following.SCALES],
    },
    "outputs": {"gap_correction_m": GAP_CORRECTION_M, "speed_change_mps": SPEED_CHANGE_MPS},
}


class Window(NamedTuple):
    """The model's two int8 inputs, and the guess that its forecast corrects."""

    segment: bytes
    following: bytes
    guessed_gap_m: float | None  # None: there is nothing to forecast.


class Prediction(NamedTuple):
    probability: float  # That the window's segment is aggressive.
    gap_correction_m: float = 0.0
    speed_change_mps: float = 0.0


Classifier: TypeAlias = Callable[[Window], Prediction]


class Observer:
    def __init__(self, start_ns: int, segment_s: int, classify: Classifier) -> None:
        self._classify = classify
        self._encoder = features.RowEncoder()
        self._steps: deque[bytes] = deque(maxlen=segment_s)
        self._following = following.Following(start_ns)
        self._seconds_without_speed = segment_s

    def add_gap(self, t_ns: int, gap: Gap | None, speed_kmh: float | None) -> None:
        # A slow sensor is read at whole seconds only; any finer, its line would become stairs.
        if t_ns >= self._following.due_ns and (gap is None or gap.ttl_ns <= SECOND_NS):
            self._add(t_ns, None if gap is None else gap.gap_m, speed_kmh)

    def add_row(self, row: Row, lead: Track | None) -> tuple[float | None, float | None]:
        """The probability for the segment that ends here, and the headway in two seconds."""
        self._steps.append(self._encoder.step(row))
        self._add(row.t_ns, row.gap_m, row.speed_kmh)
        history, guessed_m = following.NOBODY_AHEAD, None
        gap_m, speed_kmh = features.known(row.gap_m), features.known(row.speed_kmh) or 0.0
        own_mps = speed_kmh / KMH_PER_MPS
        if gap_m and speed_kmh >= FORECAST_FROM_KMH and gap_m < FORECAST_WITHIN_S * own_mps:
            history = self._following.encode(row.t_ns, gap_m, own_mps, lead)
            rate_mps = max(-GUESSED_RATE_MPS, min(GUESSED_RATE_MPS, lead.rate_mps if lead else 0.0))
            guessed_m = gap_m + rate_mps * FORECAST_S
        said = self._classify(Window(features.segment_window(self._steps), history, guessed_m))
        later_s = None
        if guessed_m is not None:
            later_mps = max(own_mps + said.speed_change_mps, LEAST_SPEED_SHARE * own_mps)
            later_s = max(0.0, guessed_m + said.gap_correction_m) / later_mps
            if lead and gap_m and _closes_unchecked(lead):
                later_s = min(later_s, headway_forecast_s(gap_m, own_mps, lead))
        # With nothing known or held, a probability would be a guess that reads as "safe".
        can_tell = self._encoder.has_speed or row.aggressive is not None
        self._seconds_without_speed = 0 if can_tell else self._seconds_without_speed + 1
        is_blind = self._seconds_without_speed >= len(self._steps)
        return None if is_blind else said.probability, later_s

    def _add(self, t_ns: int, gap_m: float | None, speed_kmh: float | None) -> None:
        speed_kmh = features.known(speed_kmh)
        speed_mps = None if speed_kmh is None else speed_kmh / KMH_PER_MPS
        self._following.add(t_ns, features.known(gap_m), speed_mps)


def _closes_unchecked(lead: Track) -> bool:
    """The CNN has learnt from drivers who braked, and must not count on one who has not begun."""
    return (
        -lead.rate_mps > max(UNCHECKED_MPS, lead.gap_m / UNCHECKED_TTC_S)
        and abs(lead.accel_mps2) < UNCHECKED_MPS2
        and lead.misfit_m2 < UNCHECKED_MISFIT_M**2
        and lead.lasted(FOLLOWED_NS)
    )
