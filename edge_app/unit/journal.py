"""What the daemon prints: a line for each event, or JSON lines for a program such as the demo."""

import sys
import time
from collections.abc import Iterable
from typing import TypeAlias

import msgspec

from edge_app.config import Config
from edge_app.core.checks.health import NOT_HEARD_YET
from edge_app.core.engine import Engine
from edge_app.core.outputs import (
    Alert,
    Envelope,
    HarshEvent,
    Health,
    Light,
    MarkedWrong,
    Muted,
    Night,
    Output,
    PowerState,
    Private,
    Sound,
    Summary,
)
from edge_app.core.samples import Record, TrialPhase
from edge_app.core.units import SECOND_NS
from edge_app.core.zones import intervention_level, time_headway_s
from edge_app.unit.background_writer import BackgroundWriter
from edge_app.unit.pins import PinName
from edge_app.unit.recorder_messages import LogState


class Snapshot(Record, frozen=True):
    """The unit at one moment, for a live view."""

    time_s: float
    speed_kmh: float | None
    speed_source: str | None
    speed_limit_kmh: float | None
    gap_m: float | None
    gap_source: str | None  # None: blind.
    headway_s: float | None
    level: int | None
    light: Light
    sound: Sound | None
    pins: dict[PinName, bool]
    dim: bool
    muted: bool
    envelope_kmh: int | None
    envelope_reason: str
    phase: TrialPhase | None = None
    private: bool = False


Event: TypeAlias = Output | Snapshot | LogState


def take_snapshot(engine: Engine, config: Config, pins: dict[PinName, bool], t_ns: int) -> Snapshot:
    speed = engine.readings.speed(t_ns)
    speed_kmh = speed.speed_kmh if speed else None
    gap = engine.readings.gap(t_ns, speed_kmh)
    gap_m = gap.gap_m if gap else None
    envelope = engine.envelope
    return Snapshot(
        t_ns,
        (t_ns - engine.start_ns) / SECOND_NS,
        speed_kmh,
        speed.source if speed else None,
        engine.readings.speed_limit_kmh(t_ns),
        gap_m,
        gap.source if gap else None,
        time_headway_s(gap_m, speed_kmh),
        intervention_level(gap, speed_kmh, config),
        engine.display.light,
        engine.display.sound,
        pins,
        engine.display.dim,
        engine.muted,
        envelope.closing_kmh if envelope else None,
        envelope.reason if envelope else NOT_HEARD_YET,
        engine.phase,
        engine.private,
    )


def describe_envelope(closing_kmh: int | None) -> str:
    if closing_kmh is None:
        return "unknown"
    return f"up to {closing_kmh} km/h of closing speed" if closing_kmh else "at no speed"


def describe_protection(summary: Summary) -> str:
    words = describe_envelope(summary.envelope_kmh)
    if share := summary.envelope_share.get(str(summary.envelope_kmh)):
        words += f" for {share:.0%} of the trip"
    return words


def describe_trip(summary: Summary) -> str:
    sounded, protection = sum(summary.alerts_sounded.values()), describe_protection(summary)
    return f"{summary.distance_km:.2f} km, alerts sounded: {sounded}, protected: {protection}"


def describe_log(log: LogState) -> str:
    state = f"not being written: {log.problem}" if log.problem else "being written"
    return f"{state}; {log.not_written:,} records lost" if log.not_written else state


def describe(event: Event) -> str | None:
    """The events that are worth a line, in words."""
    if isinstance(event, Alert):
        return f"{event.kind} {'ALERT' if event.sounded else 'noted'}: {event.reason}"
    if isinstance(event, Health) and event.detail != NOT_HEARD_YET:
        state = ", ".join(filter(None, ("ok" if event.ok else "", event.detail)))
        return f"{'' if event.source == 'buttons' else 'sensor '}{event.source}: {state}"
    if isinstance(event, Envelope):
        return f"protects {describe_envelope(event.closing_kmh)}: {event.reason}"
    if isinstance(event, Muted):
        return f"the driver {'muted' if event.on else 'unmuted'} the chimes"
    if isinstance(event, Private):
        return "the driver made this trip private"
    if isinstance(event, MarkedWrong):
        return f"the driver marked the last {event.kind} alert as wrong"
    if isinstance(event, Night):
        return f"LEDs {'dimmed' if event.on else 'bright'}: {event.reason}"
    if isinstance(event, HarshEvent):
        return f"harsh {event.kind}, {event.level}: {event.peak_mps2:.1f} m/s2"
    if isinstance(event, PowerState):
        polling = "on the road" if event.may_poll else "sending nothing to the car"
        return f"{event.reason}: {'switching off' if event.switch_off else polling}"
    if isinstance(event, LogState):
        return f"log {describe_log(event)}"
    if isinstance(event, Summary):
        return f"trip ended: {describe_trip(event)}"
    return None


def describe_fault(event: Event) -> str | None:
    """With no detail of a sensor's, which may quote a speed."""
    if isinstance(event, Health) and event.detail != NOT_HEARD_YET:
        return f"{event.source}: {'ok' if event.ok else 'out; `safegap status` says why'}"
    return describe(event) if isinstance(event, LogState) else None


class Journal:
    def __init__(self, as_json: bool, faults_only: bool) -> None:
        """`faults_only` is for the system's journal, which would outlive a private trip."""
        self._faults_only = faults_only
        self.as_json = as_json
        self._start_ns = time.monotonic_ns()
        self._stdout = BackgroundWriter(sys.stdout.fileno())

    def report(self, events: Iterable[Event]) -> None:
        for event in events:
            if self.as_json:
                self._stdout.write_line(msgspec.json.encode(event).decode())
            elif line := (describe_fault if self._faults_only else describe)(event):
                self._stdout.write_line(
                    f"{(event.t_ns - self._start_ns) / SECOND_NS:7.1f} s  {line}"
                )
        self._stdout.flush()

    def close(self) -> None:
        self._stdout.close()
