"""The buzzer and the LEDs, which only an ear and an eye can confirm."""

import time
from contextlib import closing
from functools import partial

from edge_app.config import OutputsConfig
from edge_app.core.outputs import Display, Light
from edge_app.field.doctor import jobs
from edge_app.field.doctor.finding import Finding, failed, from_message, passed, warned
from edge_app.field.doctor.ignition import GPIO_FIX
from edge_app.field.doctor.keys import POLL_S, Keys
from edge_app.unit.pins import open_pins
from edge_app.unit.signaller import Signaller

OPENING_LIMIT_S = 10.0
EXERCISE_S = 0.6
# Not in the order of the question's choices, so that each has to be looked at.
COLOURS: dict[str, Light] = {"a": "amber", "g": "green", "r": "red"}
CONFIRM = "run the doctor in a terminal (ssh -t), and answer its questions"


def check_outputs(config: OutputsConfig, keys: Keys | None) -> list[Finding]:
    opening = jobs.start(partial(open_pins, config))
    is_over = jobs.Deadline(OPENING_LIMIT_S).sees_end_of(opening)
    if problem := opening.exception() if is_over else "the pins cannot be driven: they hang":
        return [from_message(check, "FAIL", problem, GPIO_FIX) for check in ("buzzer", "leds")]
    with closing(opening.result()) as pins:
        signaller = Signaller(pins)

        def present(display: Display, question: str, choices: str) -> str | None:
            def play() -> None:
                signaller.advance(time.monotonic_ns())
                pins.flush()

            try:
                signaller.show(display, time.monotonic_ns())
                if keys and keys.deadline.left_s:
                    return keys.ask(question, choices, play)
                exercise = jobs.Deadline(EXERCISE_S)
                while exercise.left_s:
                    time.sleep(POLL_S)
                    play()
                return None
            finally:
                signaller.go_dark(time.monotonic_ns())
                pins.flush()

        question = "Which LED is lit? g green, a amber, r red, n none or several:"
        seen = {
            colour: present(Display(0, colour, None, False), question, "garn")
            for colour in COLOURS.values()
        }
        alarm = Display(0, "collision", "collision", False)
        heard = present(alarm, "Does the buzzer beep, loud and clear? y/n:", "yn")
    return [_buzzer(config, heard), _leds(config, seen)]


def _buzzer(config: OutputsConfig, answer: str | None) -> Finding:
    if answer == "y":
        return passed("buzzer", "heard")
    if answer is None:
        return warned("buzzer", "driven, but nobody confirmed it by ear", CONFIRM)
    fix = f"check its 5 V, and its transistor on BCM {config.buzzer_pin}"
    if config.buzzer == "active":
        fix += '; if it only clicks, under [outputs] set buzzer = "passive"'
    return failed("buzzer", "not heard", fix)


def _leds(config: OutputsConfig, seen: dict[Light, str | None]) -> Finding:
    pins = {colour: getattr(config, f"{colour}_pin") for colour in seen}
    if dark := [colour for colour, answer in seen.items() if answer == "n"]:
        detail = " and ".join(f"{colour} (BCM {pins[colour]})" for colour in dark)
        fix = "check the wire and the resistor, and that the LED's short leg goes to ground"
        return failed("leds", f"{detail} did not light by itself", fix)
    lit = {colour: COLOURS[answer] for colour, answer in seen.items() if answer}
    if wrong := {colour: real for colour, real in lit.items() if real != colour}:
        detail = ", ".join(f"{colour}'s pin lights {real}" for colour, real in wrong.items())
        lines = " and ".join(f"{real}_pin = {pins[colour]}" for colour, real in wrong.items())
        is_swap = set(wrong) == set(wrong.values())
        fix = f"swap the wires, or under [outputs] set {lines}" if is_swap else "check their wires"
        return failed("leds", detail, fix)
    if len(lit) < len(seen):
        return warned("leds", "driven, but nobody confirmed them by eye", CONFIRM)
    return passed("leds", "green, amber and red seen")
