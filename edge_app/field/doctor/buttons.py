"""The driver's buttons, through the unit's own reader."""

import select
import time
from collections import deque

from edge_app.config import ButtonsConfig, Config
from edge_app.core.samples import Button, Buttons, Note, Press
from edge_app.core.units import SECOND_NS
from edge_app.field.doctor.finding import Finding, failed, passed, warned
from edge_app.field.doctor.ignition import GPIO_FIX
from edge_app.field.doctor.jobs import Deadline, start
from edge_app.field.doctor.keys import POLL_S, Keys
from edge_app.field.doctor.outputs import CONFIRM
from edge_app.sensors.button_reader import BUTTONS, STUCK_NS
from edge_app.unit.device_process import DeviceProcess


class ButtonCheck:
    """Start it early: a button counts as stuck only after it has been down for a while."""

    def __init__(self, config: Config, buttons: ButtonsConfig) -> None:
        self._config = buttons
        self._reader = DeviceProcess("buttons", config)
        self._reports: list[Buttons] = []
        self._problem: str | None = None
        self._presses: deque[Button] = deque()
        self._closing = False
        start(self._listen)

    def close(self) -> None:
        self._closing = True
        self._reader.close()

    def check(self, keys: Keys | None, deadline: Deadline) -> Finding:
        while deadline.left_s and not (self._reports or self._problem):
            time.sleep(POLL_S)
        if not self._reports:
            problem = self._problem or "their reader did not start"
            return failed("buttons", problem, f"check [buttons], or {GPIO_FIX}")
        answers = {button: self._ask(keys, button) if keys else None for button in BUTTONS}
        if all(answer == button for button, answer in answers.items()):
            return passed("buttons", "mute and wrong both work")
        pins = {button: getattr(self._config, f"{button}_pin") for button in BUTTONS}
        if answers == {"mute": "wrong", "wrong": "mute"}:
            fix = f"under [buttons] set mute_pin = {pins['wrong']} and wrong_pin = {pins['mute']}"
            return failed("buttons", "mute and wrong are swapped", fix)
        while deadline.left_s and not self._would_know_stuck():
            time.sleep(POLL_S)
        for button in self._reports[-1].stuck:
            fix = f"look for a short to ground on BCM {pins[button]}; use a normally open button"
            return failed("buttons", f"{button} is stuck down", fix)
        for button, answer in answers.items():
            if answer not in (None, button):
                fix = f"check its wires to BCM {pins[button]} and to ground"
                return failed("buttons", f"{button} does not work", fix)
        return warned("buttons", "readable and not stuck, but nobody pressed them", CONFIRM)

    def _ask(self, keys: Keys, button: Button) -> str | None:
        self._presses.clear()  # An earlier press answers nothing.
        question = f"Tap the {button.title()} button, or type n if that does nothing:"
        return keys.ask(question, "n", self._take_press)

    def _would_know_stuck(self) -> bool:
        waited_ns = time.monotonic_ns() - self._reports[0].t_ns
        return bool(self._config.dir) or waited_ns > STUCK_NS + SECOND_NS

    def _take_press(self) -> Button | None:
        return self._presses.popleft() if self._presses else None

    def _listen(self) -> None:
        """All the time, since a reader that is not heard is taken for dead."""
        while not self._closing:
            if select.select([self._reader], [], [], POLL_S)[0]:
                for sample in self._reader.read(time.monotonic_ns()):
                    if isinstance(sample, Buttons):
                        self._reports.append(sample)
                    elif isinstance(sample, Press):
                        self._presses.append(sample.button)
                    elif isinstance(sample, Note):
                        self._problem = sample.text
