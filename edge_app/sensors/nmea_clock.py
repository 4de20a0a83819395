"""Compares a GPS receiver's time with ours, for its rate and for fixes that are old or repeated."""

from collections import deque

from edge_app.core.units import DAY_S, MILLISECOND_NS, SECOND_NS

DAY_NS = DAY_S * SECOND_NS
LONGEST_PERIOD_NS = 5 * SECOND_NS  # A longer step is a hole, not the receiver's rate.
SHORTEST_TTL_NS = 900 * MILLISECOND_NS
# Far more than two crystals drift apart, and little enough that a lasting delay stays known.
CLOCK_SLACK = 0.01
FORGET_AFTER_NS = 3600 * SECOND_NS
# Time steps back when a receiver learns the leap seconds, but also when a link replays a buffer.
FIXES_TO_BELIEVE_A_STEP_BACK = 3
IN_STEP_SHARE = 0.8  # A backlog's fixes follow each other sooner than this share of their step.


class ReceiverClock:
    def __init__(self) -> None:
        self.period_ns = SECOND_NS
        self.delay_ns = 0  # How much longer the newest fix took to arrive than the promptest.
        self.is_in_step = False  # Until then the promptest fix may itself be an old one.
        self._steps_ns: deque[int] = deque(maxlen=5)
        self._newest_time_ns: int | None = None
        self._last_time_ns = 0
        self._advanced_ns = self._heard_ns = 0
        self._fixes_since_step_back = 0

    @property
    def ttl_ns(self) -> int:
        return max(SHORTEST_TTL_NS, self.period_ns * 3 // 2)

    def is_frozen(self, now_ns: int) -> bool:
        """One repeat proves nothing: some receivers send each fix under two talkers."""
        return now_ns - self._advanced_ns > self.ttl_ns

    def advance(self, time_ns: int, arrived_ns: int) -> bool:
        """Takes a fix's time of day. False if that is no later than an earlier fix's."""
        last_time_ns, self._last_time_ns = self._last_time_ns, time_ns
        waited_ns = arrived_ns - self._heard_ns
        if self._newest_time_ns is None or waited_ns > FORGET_AFTER_NS:
            self.delay_ns = 0
        elif (step_ns := _step_ns(self._newest_time_ns, time_ns)) > 0:
            self.is_in_step |= waited_ns >= IN_STEP_SHARE * step_ns
            forgiven_ns = int(step_ns * CLOCK_SLACK)
            self.delay_ns = max(0, self.delay_ns + waited_ns - step_ns - forgiven_ns)
            if step_ns <= LONGEST_PERIOD_NS:
                self._steps_ns.append(step_ns)
                self.period_ns = sorted(self._steps_ns)[(len(self._steps_ns) - 1) // 2]
        else:
            if waited_ns > self.period_ns * 9 // 10:  # The link works, so this wait is no delay.
                self._heard_ns = arrived_ns
            if (from_last_ns := _step_ns(last_time_ns, time_ns)) < 0:
                self._fixes_since_step_back = 1
            elif from_last_ns > 0:
                self._fixes_since_step_back += 1
            if self._fixes_since_step_back < FIXES_TO_BELIEVE_A_STEP_BACK or step_ns == 0:
                return False
            self.delay_ns = 0
        self._newest_time_ns = time_ns
        self._advanced_ns = self._heard_ns = arrived_ns
        self._fixes_since_step_back = 0
        return True


def _step_ns(from_ns: int, to_ns: int) -> int:
    """The shorter way round the clock, so that midnight is a step like any other."""
    return (to_ns - from_ns + DAY_NS // 2) % DAY_NS - DAY_NS // 2
