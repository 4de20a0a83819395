"""The core's thresholds: the [rules], [zones], [warnings] and [power] sections of the config."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from edge_app.core.event_settings import Events

MAX_SEGMENT_S = 10

# The upper bounds keep out TOML's inf; nan fails either bound.
Positive: TypeAlias = Annotated[float, Meta(gt=0, le=10_000)]
Weight: TypeAlias = Annotated[float, Meta(ge=-1000, le=1000)]
NotNegative: TypeAlias = Annotated[float, Meta(ge=0, le=10_000)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file."""


class Rules(Section, frozen=True):
    """Defaults: Table 3 of the driver-profiling paper, with its expert's two exceptions."""

    speed_limit_kmh: Positive | None = None
    gap_m_per_15_kmh: Positive = 4.0
    accel_mps2: Positive = 3.5
    decel_mps2: Positive = 5.5
    steering_z: Positive = 1.0
    steering_warm_up_s: Annotated[int, Meta(ge=2)] = 30
    steering_min_std_dps: Positive = 0.25
    crawl_kmh: NotNegative = 15.0
    tolerance_percent: Annotated[float, Meta(ge=0, le=50)] = 0.1
    segment_s: Annotated[int, Meta(ge=1, le=MAX_SEGMENT_S)] = 2
    ultrasonic_max_kmh: NotNegative = 20.0


class Zones(Section, frozen=True):
    """Defaults: Table 1 of the safety-tolerance-zone paper."""

    approaching_s: Positive = 2.5
    dangerous_s: Positive = 2.0
    avoidable_s: Positive = 1.4
    interval_s: Annotated[int, Meta(ge=1)] = 30

    def __post_init__(self) -> None:
        if not self.avoidable_s <= self.dangerous_s <= self.approaching_s:
            raise ValueError("avoidable_s, dangerous_s and approaching_s must rise in that order")


class ThreatWeights(Section, frozen=True):
    """The collision warning's fitted score, and the scores from which each sensitivity warns.

    `safegap scorecard` fits these; the defaults are its fit on the public drives.
    """

    inverse_ttc: Positive = 12.56
    log_speed: NotNegative = 2.26
    misfit_m: Weight = -4.27
    newness_s: Weight = 2.66
    normal: Weight = 14.15
    early: Weight = 11.9


class Warnings(Section, frozen=True):
    sensitivity: Literal["normal", "early"] = "normal"
    threat: ThreatWeights = ThreatWeights()
    collision_min_kmh: NotNegative = 15.0
    headway_chime: Literal["close", "zones"] = "close"
    headway_s: Positive = 0.6
    headway_for_s: NotNegative = 2.0
    headway_min_kmh: NotNegative = 40.0
    speeding_percent: NotNegative = 10.0
    speeding_for_s: NotNegative = 5.0
    aggressive_manoeuvres: Annotated[int, Meta(ge=1, le=60)] = 2
    chime_quiet_s: NotNegative = 60.0
    light_hold_s: NotNegative = 0.5
    light_margin_s: Annotated[float, Meta(ge=0, le=1)] = 0.1


class Power(Section, frozen=True):
    retry_s: Annotated[float, Meta(ge=1, le=600)] = 120.0
    standstill_s: Annotated[float, Meta(ge=1, le=3600)] = 300.0
    hold_s: NotNegative = 60.0
    low_battery_volts: NotNegative = 11.8


class Settings(Section, frozen=True):
    rules: Rules = Rules()
    zones: Zones = Zones()
    warnings: Warnings = Warnings()
    events: Events = Events()
