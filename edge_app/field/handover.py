"""Plays the driver everything that this unit can do, so that the first real alarm is no shock."""

import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click

from edge_app.config import Config
from edge_app.core.outputs import Display, Light, Sound
from edge_app.core.samples import Source
from edge_app.core.units import SECOND_NS, to_ns
from edge_app.errors import SafeGapError
from edge_app.field.records import save_record
from edge_app.field.visit import visiting
from edge_app.trial import current_phase
from edge_app.unit.pins import Pins, open_pins
from edge_app.unit.signaller import Signaller

SIGNAL_S = 1.6
PAUSE_S = 0.4
SEES_AHEAD: tuple[Source, ...] = ("lidar", "mobileye")


@dataclass(frozen=True)
class Signal:
    light: Light
    sound: Sound | None
    looks: str
    means: str
    needs: tuple[Source, ...] = ()  # Any one of them.


LIGHTS = (
    Signal("green", None, "Green", "a safe gap", SEES_AHEAD),
    Signal("amber", None, "Amber", "the gap is getting short", SEES_AHEAD),
    Signal("red", None, "Red", "too close", SEES_AHEAD),
    Signal("neutral", None, "Dark, with an amber blink", "it cannot tell if the road is clear"),
    Signal("blind", None, "Amber and red flash together", "it cannot see, and will not warn"),
)
# Gentlest first.
ALERTS = (
    Signal("speeding", "speeding", "One long tone", "well over the speed limit"),
    Signal("aggressive", "aggressive", "A short tone, then a long one", "harsh driving"),
    Signal("headway", "headway", "Two beeps, red flashes", "drop back", SEES_AHEAD),
    Signal("lane", "lane", "Three ticks", "leaving the lane", ("mobileye",)),
    Signal("pedestrian", "pedestrian", "Fast beeps, red", "BRAKE: a pedestrian", ("mobileye",)),
    Signal("collision", "collision", "Very fast beeps, red", "BRAKE: a collision", SEES_AHEAD),
)
BUTTONS = (
    Signal("muted", None, "Tap Mute; one flash", "no chimes on this trip"),
    Signal("marked", None, "Tap Wrong; amber and red take turns", "the last alert was wrong"),
    Signal("private", None, "Hold either for 3 s; two flashes", "this trip is private"),
)


def hand_over(config: Config, consent: str | None) -> None:
    is_asked = sys.stdin.isatty()
    consent = _confirmed_consent(config, consent, is_asked)
    fitted = set(config.sensors())
    signals = [
        signal
        for signal in (*LIGHTS, *ALERTS, *(BUTTONS if config.buttons else ()))
        if not signal.needs or fitted.intersection(signal.needs)
    ]
    trial, phase = config.trial, current_phase(config)
    record = {
        "unit": config.unit.id,
        "participant": trial.participant if trial else None,
        "consent_version": consent,
        "phase": phase,
        "played": [signal.light for signal in signals],
        "stepped_through": is_asked,
    }
    with visiting(config, until_driven=True), closing(open_pins(config.outputs)) as pins:
        _play_all(pins, signals, is_asked)
        save_record(Path(config.log.dir).expanduser(), "handover", record)
    if phase == "baseline":
        click.echo("\nTell the driver: for now it stays silent and dark, and warns of nothing.")
    if trial and not config.buttons:
        click.echo("This unit has no buttons, so the driver cannot make a trip private.")
    click.echo("Recorded. Give the driver the card.")


def _confirmed_consent(config: Config, signed: str | None, is_asked: bool) -> str | None:
    trial = config.trial
    if not trial or not (wanted := trial.consent_version):
        return signed
    if signed is None and is_asked:
        question = f"Has {trial.participant} signed consent form {wanted}?"
        signed = wanted if click.confirm(question, default=None) else None
        if not signed:
            refusal = {"participant": trial.participant, "consent_refused": True}
            with visiting(config):  # The unit reads it as it resumes.
                save_record(Path(config.log.dir).expanduser(), "handover", refusal)
            raise SafeGapError(
                f"with no consent the unit now logs nothing; hand over once {trial.participant} "
                "has signed, or run `safegap deinstall`"
            )
    if signed != wanted:
        raise SafeGapError(
            f"{trial.participant} must have signed consent form {wanted}; "
            f"once they have, run `safegap handover --consent {wanted}`"
        )
    return signed


def _play_all(pins: Pins, signals: list[Signal], is_asked: bool) -> None:
    signaller = Signaller(pins)
    if is_asked:
        _wants_it_again("Enter plays the next signal, and r the last one again. Ready?")
    for number, signal in enumerate(signals, 1):
        click.echo(f"{number:>2}/{len(signals)}  {signal.looks}: {signal.means}.", nl=False)
        _play(signaller, signal)
        pins.flush()
        while is_asked and _wants_it_again():
            _play(signaller, signal)
        if not is_asked:
            click.echo()


def _wants_it_again(question: str = "") -> bool:
    answer: str = click.prompt(question, "", show_default=False, prompt_suffix=" ")
    return answer.strip().lower() == "r"


def _play(signaller: Signaller, signal: Signal) -> None:
    now_ns = time.monotonic_ns()
    end_ns = now_ns + to_ns(3.2 if signal.light == "neutral" else SIGNAL_S)  # It blinks at 2.9 s.
    try:
        signaller.show(Display(now_ns, signal.light, signal.sound, False), now_ns)
        while now_ns < end_ns:
            time.sleep((min(signaller.advance(now_ns), end_ns) - now_ns) / SECOND_NS)
            now_ns = time.monotonic_ns()
    finally:
        signaller.go_dark(time.monotonic_ns())
    time.sleep(PAUSE_S)
