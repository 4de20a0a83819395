"""Runs every algorithm on the same samples. Each function here is one worker's task."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from edge_app.core.samples import Sample, Start
from edge_app.core.settings import Settings
from edge_app.core.units import SECOND_NS
from edge_app.drives.files import read_drive
from fleet_app.scorecard.baselines.alerts import baseline_alerts_s
from fleet_app.scorecard.baselines.rules import RULES
from fleet_app.scorecard.drives import VIEWS, Entry, distance_km
from fleet_app.scorecard.measures import Scored, Target, calm_until_s
from fleet_app.scorecard.ours import first_warning_s, sounded_alerts
from fleet_app.scorecard.scenarios.outcomes import Outcome, judge
from fleet_app.scorecard.scenarios.threats import LeadProfile
from fleet_app.scorecard.scenarios.trials import BRAKED, trials

NORMAL, EARLY, NO_WARNING = "SafeGap normal", "SafeGap early", "No warning"
TARGETS = {NORMAL: Target(50.0, 2.0, 75.0), EARLY: Target(74.0, 6.9, 99.0)}
ALGORITHMS = (NORMAL, EARLY, *RULES)


def our_settings(settings: Settings) -> dict[str, Settings]:
    return {
        name: replace(settings, warnings=replace(settings.warnings, sensitivity=sensitivity))
        for name, sensitivity in ((NORMAL, "normal"), (EARLY, "early"))
    }


def score_drive(entry: Entry, settings: Settings) -> dict[str, Scored]:
    """By view."""
    drive = read_drive(entry.path)
    samples = list(drive.samples)
    recorded = _score_view(entry, drive.start, samples, settings)
    return {
        name: recorded if seen == samples else _score_view(entry, drive.start, seen, settings)
        for name, view in VIEWS.items()
        for seen in [view(samples)]
    }


def _score_view(entry: Entry, start: Start, samples: list[Sample], settings: Settings) -> Scored:
    alerts_s = baseline_alerts_s(start, samples)
    sounds: dict[str, Counter[str]] = {}
    for name, ours in our_settings(settings).items():
        alerts = list(sounded_alerts(start, samples, ours))
        alerts_s[name] = [
            (a.t_ns - start.t_ns) / SECOND_NS for a in alerts if a.kind == "collision"
        ]
        sounds[name] = Counter(alert.kind for alert in alerts)
    hours = (samples[-1].t_ns - start.t_ns) / SECOND_NS / 3600 if samples else 0.0
    calm_km = distance_km(start.t_ns, samples, calm_until_s(entry))
    return Scored(entry, calm_km, hours, alerts_s, sounds)


def score_family(
    family: str, sensor: str, seed: int, profiles: Sequence[LeadProfile], settings: Settings
) -> dict[str, list[Outcome]]:
    """By algorithm."""
    outcomes: dict[str, list[Outcome]] = {}
    for trial in trials(seed, [family], [sensor], profiles):
        warned_s = {
            name: first_warning_s(trial.start, trial.samples, ours)
            for name, ours in our_settings(settings).items()
        }
        for name, times_s in baseline_alerts_s(trial.start, trial.samples).items():
            warned_s[name] = min(times_s, default=None)
        if family in BRAKED:
            warned_s[NO_WARNING] = None
        for name, time_s in warned_s.items():
            outcomes.setdefault(name, []).append(judge(trial, time_s))
    return outcomes
