"""The driver's two buttons: GPIO inputs or, on a bench, files that appear in a folder."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event
from typing import NamedTuple, TypeAlias, get_args

from edge_app.config import ButtonsConfig
from edge_app.core.samples import Button, Buttons, Press, Sample
from edge_app.core.units import MILLISECOND_NS, SECOND_NS

BUTTONS: tuple[Button, ...] = get_args(Button)
PERIOD_S = 0.02
PARKED_PERIOD_S = 0.5  # A hold of three seconds is still seen as a long one.
SETTLED_NS = 30 * MILLISECOND_NS  # Longer than a contact bounces or a spike on the wire lasts.
SHORT_PRESS_NS = 1500 * MILLISECOND_NS
LONG_PRESS_NS = 2 * SECOND_NS  # Apart from a slow short one, since it deletes the trip.
STUCK_NS = 10 * SECOND_NS
ALIVE_PERIOD_NS = 900 * MILLISECOND_NS
REPORT_PERIOD_NS = 5 * SECOND_NS  # Repeated, since each trip's log must say it anew.


class Polled(NamedTuple):
    presses: list[Press]
    stuck: tuple[Button, ...] = ()
    is_being_pressed: bool = False


Poll: TypeAlias = Callable[[int], Polled]


class Debouncer:
    """A press counts when it ends, so a button that stays down does nothing."""

    def __init__(self, button: Button, t_ns: int, is_down: bool) -> None:
        self._button = button
        self._level = self._is_down = is_down
        self._changed_ns = self._down_ns = t_ns
        self._may_count = False  # Not for a button that was down from the start.

    def press(self, t_ns: int, level: bool) -> Press | None:
        if level != self._level:
            self._level, self._changed_ns = level, t_ns
        if level == self._is_down or t_ns - self._changed_ns < SETTLED_NS:
            return None
        self._is_down = level
        if level:
            self._down_ns, self._may_count = self._changed_ns, True
            return None
        held_ns = self._changed_ns - self._down_ns
        is_long = LONG_PRESS_NS <= held_ns < STUCK_NS
        counts = self._may_count and (is_long or held_ns < SHORT_PRESS_NS)
        return Press(t_ns, self._button, is_long) if counts else None

    def is_being_pressed(self, t_ns: int) -> bool:
        return self._level != self._is_down or (self._is_down and not self.is_stuck(t_ns))

    def is_stuck(self, t_ns: int) -> bool:
        return self._is_down and t_ns - self._down_ns >= STUCK_NS


def read(config: ButtonsConfig, driven: Event | None = None) -> Iterator[list[Sample]]:
    poll = _folder_poll(Path(config.dir)) if config.dir else _pin_poll(config)
    report: Buttons | None = None
    spoke_ns = 0
    while True:
        t_ns = time.monotonic_ns()
        presses, stuck, is_being_pressed = poll(t_ns)
        samples: list[Sample] = [*presses]
        if report is None or stuck != report.stuck or t_ns - report.t_ns >= REPORT_PERIOD_NS:
            report = Buttons(t_ns, stuck)
            samples.append(report)
        if samples or t_ns - spoke_ns >= ALIVE_PERIOD_NS:  # Each yield wakes the alert loop.
            spoke_ns = t_ns
            yield samples
        if driven and not driven.is_set() and not is_being_pressed:
            driven.wait(PARKED_PERIOD_S)
        else:
            time.sleep(PERIOD_S)


def _folder_poll(folder: Path) -> Poll:
    folder.mkdir(parents=True, exist_ok=True)
    meanings: dict[Path, tuple[Button, bool]] = {folder / b: (b, False) for b in BUTTONS}
    meanings[folder / "private"] = ("mute", True)

    def poll(t_ns: int) -> Polled:
        # Only an empty file is a press, so that a wrong folder costs nobody a document.
        found = [path for path in meanings if path.is_file() and not path.stat().st_size]
        for path in found:
            path.unlink()
        return Polled([Press(t_ns, *meanings[path]) for path in found])

    poll(0)  # Presses from before the unit started are void.
    return poll


def _pin_poll(config: ButtonsConfig) -> Poll:
    from RPi import GPIO

    pins: dict[Button, int] = {"mute": config.mute_pin, "wrong": config.wrong_pin}
    GPIO.setmode(GPIO.BCM)
    GPIO.setup(list(pins.values()), GPIO.IN, pull_up_down=GPIO.PUD_UP)
    started_ns = time.monotonic_ns()
    buttons = {b: Debouncer(b, started_ns, not GPIO.input(pin)) for b, pin in pins.items()}

    # Polled, because RPi.GPIO's edge detection fails on kernels from 6.6.
    def poll(t_ns: int) -> Polled:
        presses = (buttons[b].press(t_ns, not GPIO.input(pins[b])) for b in BUTTONS)
        return Polled(
            list(filter(None, presses)),
            tuple(b for b in BUTTONS if buttons[b].is_stuck(t_ns)),
            any(button.is_being_pressed(t_ns) for button in buttons.values()),
        )

    return poll
