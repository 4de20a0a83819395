"""What the model says when sensors drop out or are added, through the engine itself."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from edge_app.core.engine import run_drive
from edge_app.core.observer import Classifier
from edge_app.core.outputs import Segment
from edge_app.core.samples import Sample, Start
from edge_app.core.settings import Settings
from edge_app.drives.files import read_drive
from fleet_app.training.corpus import LabelledDrive
from fleet_app.training.scoring import scores, share
from fleet_app.training.variation import at_whole_seconds, with_drop_outs, with_gyro

QUIET_GYRO_DPS = 0.05


def robustness(
    drives: Iterable[LabelledDrive], settings: Settings, classify: Classifier
) -> dict[str, Any]:
    def segments(start: Start, samples: Iterable[Sample]) -> list[Segment]:
        return [o for o in run_drive(start, samples, settings, classify) if isinstance(o, Segment)]

    rng = Random(0)
    damaged: list[tuple[bool, Segment, bool]] = []
    shifts = []
    for path in (drive.path for drive in drives if drive.path):
        drive = read_drive(path)
        samples = at_whole_seconds(list(drive.samples), drive.start.t_ns)
        whole, last_said = segments(drive.start, samples), False
        for truth, seen in zip(
            whole, segments(drive.start, with_drop_outs(samples, rng)), strict=True
        ):
            last_said = last_said if seen.aggressive is None else seen.aggressive
            if truth.aggressive is not None:
                damaged.append((truth.aggressive, seen, last_said))
        if (fitted := with_gyro(samples, QUIET_GYRO_DPS, rng)) is not samples:
            for before, after in zip(whole, segments(drive.start, fitted), strict=True):
                if before.cnn_probability is not None and after.cnn_probability is not None:
                    shifts.append((before.cnn_probability, after.cnn_probability))
    cases = {
        "the rules say unknown": [each for each in damaged if each[1].aggressive is None],
        "every segment": damaged,
    }
    return {
        "drop_outs": [
            {"case": name, **found} for name, c in cases.items() if (found := _answers(c))
        ],
        "added_gyro": _shift(shifts) if shifts else None,
    }


def _answers(cases: Sequence[tuple[bool, Segment, bool]]) -> dict[str, Any] | None:
    answered = [
        (truth, seen.cnn_probability >= 0.5, last_said)
        for truth, seen, last_said in cases
        if seen.cnn_probability is not None
    ]
    if not answered:
        return None
    truth, said, held = zip(*answered, strict=True)
    by_holding = scores(truth, held)
    return scores(truth, said) | {
        "answered_share": round(len(answered) / len(cases), 4),
        "held_rules_accuracy": by_holding["int8_accuracy"],
        "held_rules_f1": by_holding["int8_f1"],
    }


def _shift(pairs: Sequence[tuple[float, float]]) -> dict[str, Any]:
    return {
        "segments": len(pairs),
        "mean_shift": share(after - before for before, after in pairs),
        "class_changed_share": share((before >= 0.5) != (after >= 0.5) for before, after in pairs),
    }
