"""The forecast's error on ordinary drives, beside "no change" and constant-speed extrapolation."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from edge_app.core.alerts.kinematics import FORECAST_S
from edge_app.core.outputs import Row
from edge_app.core.settings import Zones
from edge_app.core.units import KMH_PER_MPS
from fleet_app.training.corpus import LabelledDrive
from fleet_app.training.credits import NEAR_CRASHES
from fleet_app.training.scoring import HELD_OUT, POOLED, Replay, apart_and_pooled
from fleet_app.training.traffic import RATE_HZ

ABOVE_KMH, NOW_UNDER_S, THEN_UNDER_S = 15.0, 4.0, 6.0
RATE_WINDOWS_S = (0.1, 0.2, 0.3, 0.5, 1.0, 2.0)
FASTEST_RATE_MPS = 10.0


def forecast_errors(
    drives: Sequence[LabelledDrive], replays: Sequence[Replay]
) -> Iterator[dict[str, Any]]:
    """Extrapolation takes its rate over the window that is best on the training drives.

    `best_window_mae_s` lets it choose again, with hindsight, on the drives being scored.
    """
    trained_on = [d for d in drives if d.split == "train" and d.path and _is_ordinary(d)]
    training_errors = _baseline_errors_s(trained_on)
    chosen = int(training_errors[:, 1:].mean(axis=0).argmin()) if len(training_errors) else -2
    sets = apart_and_pooled([replay for replay in replays if _is_ordinary(replay.drive)])
    for replay in sets.get(HELD_OUT, ()):
        sets.setdefault(f"held-out {replay.drive.origin.dataset}", []).append(replay)
    for name, members in sorted(sets.items(), key=lambda item: item[0] == POOLED):
        errors_s = [abs(said_s - then_s) for _, said_s, then_s in _forecasts_s(members)]
        if not errors_s:
            continue
        no_change_s, *constant_s = _baseline_errors_s(r.drive for r in members).mean(axis=0)
        model_s, baseline_s = float(np.mean(errors_s)), min(no_change_s, constant_s[chosen])
        yield {
            "drives": name,
            "seconds": len(errors_s),
            "mae_s": round(model_s, 4),
            "no_change_mae_s": round(float(no_change_s), 4),
            "constant_speed_mae_s": round(float(constant_s[chosen]), 4),
            "rate_window_s": RATE_WINDOWS_S[chosen],
            "best_window_mae_s": round(float(min(constant_s)), 4),
            "gain": round(float(1 - model_s / baseline_s), 4) if baseline_s else None,
            **_entries(members),
        }


def _entries(replays: Sequence[Replay]) -> dict[str, int]:
    """Of the seconds outside the dangerous zone: those that enter it, and those said to."""
    zone_s = Zones().dangerous_s
    outside = [(said, then) for now, said, then in _forecasts_s(replays) if now >= zone_s]
    return {
        "entries": sum(then < zone_s for _, then in outside),
        "entries_forecast": sum(said < zone_s for said, _ in outside),
        "entries_forecast_rightly": sum(max(said, then) < zone_s for said, then in outside),
    }


def _is_ordinary(drive: LabelledDrive) -> bool:
    return drive.origin.dataset.lower() not in NEAR_CRASHES


def _scored(rows: Sequence[Row]) -> Iterator[tuple[int, float, float, float]]:
    """The time, the speed, the headway and the headway that came."""
    for now, then in zip(rows, rows[round(FORECAST_S) :], strict=False):
        speed_kmh, now_s, then_s = now.speed_kmh or 0.0, now.headway_s, then.headway_s
        if now_s is None or then_s is None:
            continue
        if speed_kmh > ABOVE_KMH and now_s < NOW_UNDER_S and then_s < THEN_UNDER_S:
            yield now.time_s, speed_kmh / KMH_PER_MPS, now_s, then_s


def _forecasts_s(replays: Iterable[Replay]) -> Iterator[tuple[float, float, float]]:
    for replay in replays:
        said_s = {int(line["time_s"]): float(line["headway_in_2s"]) for line in replay.forecasts}
        for time_s, _, now_s, then_s in _scored(replay.drive.as_recorded.rows):
            yield now_s, said_s[time_s], then_s


def _baseline_errors_s(drives: Iterable[LabelledDrive]) -> Any:
    """A row for each scored second: no change, then each rate window."""
    errors = []
    for drive in drives:
        gaps_m = drive.trace.gap_m.tolist()
        for time_s, own_mps, now_s, then_s in _scored(drive.as_recorded.rows):
            place, guesses_s = time_s * RATE_HZ, [now_s]
            for window_s in RATE_WINDOWS_S:
                earlier = place - round(window_s * RATE_HZ)
                rate_mps = (gaps_m[place] - gaps_m[max(0, earlier)]) / window_s
                # A rate that no two cars have is a change of target, and fairly taken as none.
                if earlier < 0 or not abs(rate_mps) < FASTEST_RATE_MPS:
                    rate_mps = 0.0
                guesses_s.append(max(0.0, now_s + rate_mps * FORECAST_S / own_mps))
            errors.append([abs(guess_s - then_s) for guess_s in guesses_s])
    return np.array(errors).reshape(-1, 1 + len(RATE_WINDOWS_S))
