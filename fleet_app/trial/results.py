"""Each measure in each phase against the baseline, with the driver as the unit of analysis."""

from collections.abc import Sequence
from math import isfinite

import msgspec
import numpy as np

from edge_app.schedule import PHASES
from fleet_app.tables.rates import MEASURES, Measure
from fleet_app.tables.schema import COUNT, SCHEMAS
from fleet_app.trial.paired import Paired
from fleet_app.trial.totals import Sums, km_column, pooled

FORMAT_VERSION = 1
MISS_CHANCE = 0.05
LEAST_KM = 1.0  # Of valid coverage, for a driver to count in a phase.
BASELINE = PHASES[0]
FINDINGS = ("lower", "higher")
CAVEATS = (
    "There is no control group, so a change is not proof of its cause: season, traffic, routes "
    "and getting used to being recorded may all change with the phases.",
    "Each phase adds to the one before, in a fixed order, so its own share cannot be told apart.",
    "Drivers who left are missing from later phases, and may differ from those who stayed.",
    "No clear change does not mean no effect: the interval says how large one could be.",
)


class Interval(msgspec.Struct, frozen=True):
    low_percent: float
    high_percent: float | None  # None: no upper bound.


class Effect(msgspec.Struct):
    """Every figure is of the same drivers: those measured in both this phase and the baseline."""

    measure: str
    label: str
    phase: str
    verdict: str
    drivers: int = 0
    drivers_left_out: int = 0  # Measured in only one of the two.
    drivers_lower: int = 0
    drivers_higher: int = 0
    baseline_km: float = 0.0
    phase_km: float = 0.0
    baseline_per_100km: float | None = None
    phase_per_100km: float | None = None
    change_percent: float | None = None
    interval: Interval | None = None  # 95% for this figure alone.
    joint_interval: Interval | None = None  # 95% for all figures at once. It gives the verdict.


class PhaseSize(msgspec.Struct):
    phase: str
    drivers: int
    trips: int
    distance_km: float | None


class Results(msgspec.Struct):
    summary: str
    phases: list[PhaseSize]
    effects: list[Effect]
    comparisons: int
    trips_outside_trial: int
    caveats: tuple[str, ...] = CAVEATS
    format_version: int = FORMAT_VERSION


def trial_results(totals: Sequence[Sums]) -> Results:
    """`totals` has a row for each driver and phase."""
    rows = {phase: [row for row in totals if row["phase"] == phase] for phase in PHASES}
    sums = {phase: pooled(rows[phase]) for phase in PHASES if rows[phase]}
    sizes = [PhaseSize(p, len(rows[p]), s["trips"], s["distance_km"]) for p, s in sums.items()]
    compared = [
        _compare(measure, phase, rows[BASELINE], rows[phase])
        for measure in MEASURES
        for phase in sums
        if phase != BASELINE
    ]
    tested = [(effect, pairs) for effect, pairs in compared if pairs and not pairs.lack]
    for effect, pairs in tested:
        low, high = pairs.interval(MISS_CHANCE / len(tested))  # Bonferroni's.
        effect.interval = _as_percent(*pairs.interval(MISS_CHANCE))
        effect.joint_interval = _as_percent(low, high)
        effect.verdict = _verdict(low, high)
    effects = [effect for effect, _ in compared]
    outside = sum(row["trips"] for row in totals if row["phase"] not in PHASES)
    return Results(_summary(list(sums), effects), sizes, effects, len(tested), outside)


def measured(rows: Sequence[Sums], measure: Measure) -> dict[str, tuple[float, float]]:
    """The amount and the km of each driver who counts, from the rows of one phase."""
    km = km_column(measure)
    counted = (row for row in rows if (row[km] or 0) >= LEAST_KM)
    return {row["participant"]: (row[measure.amount], row[km]) for row in counted}


def _compare(
    measure: Measure, phase: str, baseline_rows: Sequence[Sums], phase_rows: Sequence[Sums]
) -> tuple[Effect, Paired | None]:
    before, after = measured(baseline_rows, measure), measured(phase_rows, measure)
    lack = "not measured" if not after else "no baseline"
    effect = Effect(measure.amount, measure.label, phase, lack)
    effect.drivers_left_out = len(before.keys() ^ after.keys())
    both = np.array([(before[name], after[name]) for name in before if name in after], float)
    if not len(both):
        return effect, None
    amounts, km = both[:, :, 0], both[:, :, 1]
    pairs = Paired(amounts, km, SCHEMAS["trips"].field(measure.amount).type == COUNT)
    changes = np.diff(pairs.rates_per_100km, axis=1)
    effect.verdict, effect.drivers = pairs.lack or "", len(both)
    effect.drivers_lower, effect.drivers_higher = int((changes < 0).sum()), int((changes > 0).sum())
    effect.baseline_km, effect.phase_km = map(float, km.sum(axis=0))
    effect.baseline_per_100km, effect.phase_per_100km = pairs.before, pairs.after
    effect.change_percent = None if pairs.ratio is None else 100 * (pairs.ratio - 1)
    return effect, pairs


def _verdict(low: float, high: float) -> str:
    rounding = 1e-9  # Equal rates over unequal km differ in their last digit.
    return "lower" if high < 1 - rounding else "higher" if low > 1 + rounding else "no clear change"


def _as_percent(low: float, high: float) -> Interval:
    return Interval(100 * (low - 1), 100 * (high - 1) if isfinite(high) else None)


def _summary(phases: Sequence[str], effects: Sequence[Effect]) -> str:
    if not phases:
        return "No trip belongs to a trial phase yet. A roster gives the units their phases."
    if BASELINE not in phases:
        return "No trip was driven in the baseline, so there is nothing to compare with."
    if not effects:
        return "Only the baseline has trips so far. Results appear once a later phase has some."
    if not any(effect.interval for effect in effects):
        return "Too few drivers or events to judge any change yet."
    found: dict[str, list[str]] = {}
    for effect in effects:
        if effect.verdict in FINDINGS:
            name = effect.label.removesuffix(", km")
            found.setdefault(f"{name}: {effect.verdict} than in the baseline", []).append(
                f"{effect.phase} {percent(effect.change_percent)}"
            )
    sentences = [f"{finding} ({', '.join(where)})." for finding, where in found.items()]
    return " ".join(sentences) or "No clear change in any measure."


def percent(change: float | None) -> str:
    if change is None:
        return "\N{EN DASH}"
    return f"{round(change):+,}%" if round(change) else "0%"


def span(interval: Interval | None) -> str:
    if interval is None:
        return percent(None)
    if interval.high_percent is None:
        return f"{percent(interval.low_percent)}, no upper limit"
    return f"{percent(interval.low_percent)} to {percent(interval.high_percent)}"
