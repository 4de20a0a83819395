"""What the emulators share: one loop for their timers and ports, and the drive's clock."""

import heapq
import select
import time
from collections.abc import Callable
from itertools import count
from typing import Literal, TypeAlias

from edge_app.sim.world import World

# "noise" is random bytes, "wild" well-formed messages with random values, "repeating" the same
# message again and again, and "frozen" a working link to a sensor that has latched.
Fault: TypeAlias = Literal[
    "unplugged", "silent", "noise", "late", "repeating", "frozen", "wild", "reset"
]


class Stage:
    """The drive stands at its first moment until `play` is called."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()
        self._readers: dict[int, Callable[[], object]] = {}
        self._played_from_s: float | None = None

    def play(self) -> None:
        self._played_from_s = time.monotonic()

    @property
    def time_s(self) -> float:
        if self._played_from_s is None:
            return 0.0
        return min(time.monotonic() - self._played_from_s, self.world.duration_s)

    def after(self, delay_s: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (time.monotonic() + delay_s, next(self._order), action))

    def every(self, period_s: float, action: Callable[[], None]) -> None:
        due_s = time.monotonic()

        def repeat() -> None:
            nonlocal due_s
            due_s = max(due_s + period_s, time.monotonic())
            heapq.heappush(self._timers, (due_s, next(self._order), repeat))
            action()

        self.after(0, repeat)

    def watch(self, fd: int, on_readable: Callable[[], object]) -> None:
        self._readers[fd] = on_readable

    def unwatch(self, fd: int) -> None:
        del self._readers[fd]

    def run_until(self, done: Callable[[], bool]) -> None:
        while not done():
            wait_s = min(0.05, self._timers[0][0] - time.monotonic()) if self._timers else 0.05
            for fd in select.select(list(self._readers), [], [], max(0.0, wait_s))[0]:
                if on_readable := self._readers.get(fd):
                    on_readable()
            while self._timers and self._timers[0][0] <= time.monotonic():
                heapq.heappop(self._timers)[2]()

    def run_for(self, duration_s: float) -> None:
        end_s = time.monotonic() + duration_s
        self.run_until(lambda: time.monotonic() >= end_s)
