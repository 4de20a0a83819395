"""How long to wait after a failure."""

import random
from email.utils import parsedate_to_datetime

MAX_RETRY_AFTER_S = 3600.0  # One mistaken header must not silence a unit for good.


class Backoff:
    def __init__(self, first_s: float = 1.0, longest_s: float = 300.0) -> None:
        self._first_s = self._next_s = first_s
        self._longest_s = longest_s

    def reset(self) -> None:
        self._next_s = self._first_s

    def delay_s(self, retry_after_s: float = 0.0) -> float:
        """Jitter comes on top of Retry-After too, or a whole fleet would return in one second."""
        jittered_s = random.uniform(self._next_s / 2, self._next_s)
        self._next_s = min(2 * self._next_s, self._longest_s)
        return retry_after_s + jittered_s


def parse_retry_after_s(retry_after: str, date: str) -> float:
    """A date is measured from the answer's own Date header, as a Pi may not know the time."""
    try:
        if retry_after.strip().isdecimal():
            wait_s = float(retry_after)
        else:
            span = parsedate_to_datetime(retry_after) - parsedate_to_datetime(date)
            wait_s = span.total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0.0
    return min(max(wait_s, 0.0), MAX_RETRY_AFTER_S)
