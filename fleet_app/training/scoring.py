"""How well the int8 file labels drives that it never trained on, by `safegap replay`'s own code."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from edge_app.config import Config
from edge_app.core.following import NOBODY_AHEAD
from edge_app.core.observer import Classifier, Window
from edge_app.core.rules import is_segment_aggressive
from edge_app.drives.replay import replay_in_memory
from fleet_app.progress import track
from fleet_app.training.corpus import LabelledDrive
from fleet_app.training.examples import (
    Floats,
    Int8s,
    as_segments,
    corrected_segments,
    cut,
    window_of,
)

FLAGS = ("speeding", "tailgating", "harsh_accel", "harsh_brake", "harsh_steering")
OTHER_LENGTHS_S = (1, 5, 10)
HELD_OUT, POOLED = "held-out groups", "pooled"

Records: TypeAlias = list[dict[str, str]]


class Replay(NamedTuple):
    drive: LabelledDrive
    segments: Records
    forecasts: Records


def replay_unseen(drives: Sequence[LabelledDrive], config: Config) -> list[Replay]:
    unseen = [(d, d.path) for d in drives if d.path and d.split in ("test", "evaluation_only")]
    replays = []
    for drive, path in track(unseen, "Replaying the drives never trained on"):
        files = replay_in_memory(path, config, recorded=False).files
        names = ("segments.csv", "forecast.csv")
        replays.append(Replay(drive, *(list(csv.DictReader(files[n].splitlines())) for n in names)))
    return replays


def apart_and_pooled(replays: Sequence[Replay]) -> dict[str, list[Replay]]:
    sets: dict[str, list[Replay]] = {}
    for replay in replays:
        name = HELD_OUT if replay.drive.split == "test" else replay.drive.origin.dataset
        sets.setdefault(name, []).append(replay)
    return sets | {POOLED: list(replays)} if len(sets) > 1 else sets


def agreement(
    replays: Sequence[Replay], unquantised: Callable[[Int8s], Floats]
) -> Iterator[dict[str, Any]]:
    for name, members in apart_and_pooled(replays).items():
        truth, said, windows = [], [], []
        for drive, segments, _ in members:
            for segment in segments:
                if segment["aggressive"]:
                    truth.append(segment["aggressive"] == "1")
                    said.append(float(segment["cnn_probability"]) >= 0.5)
                    span = range(int(segment["start_s"]), int(segment["end_s"]))
                    windows.append(window_of(drive.as_recorded, span))
        if truth:
            by_float = unquantised(as_segments(windows)) >= 0.5
            yield {
                "drives": name,
                **scores(truth, said),
                "float_accuracy": share(by_float == truth),
            }


def by_length(
    drives: Sequence[LabelledDrive], segment_s: int, classify: Classifier
) -> Iterator[dict[str, Any]]:
    for length_s in sorted({*OTHER_LENGTHS_S, segment_s}):
        truth, said, _ = zip(*_refitted_segments(drives, length_s, classify), strict=True)
        yield {"segment_s": length_s, **scores(truth, said)}


def by_case(
    drives: Sequence[LabelledDrive], segment_s: int, classify: Classifier
) -> Iterator[dict[str, Any]]:
    """Overall accuracy would hide a rare rule that the model ignores."""
    judged = list(_refitted_segments(drives, segment_s, classify))
    cases = {f"aggressive by {flag} alone": (True, {flag}) for flag in FLAGS}
    cases["safe"] = (False, set())
    for name, case in cases.items():
        if right := [said == truth for truth, said, raised in judged if (truth, raised) == case]:
            yield {"case": name, "segments": len(right), "int8_accuracy": share(right)}


def corrections_learnt(
    drives: Sequence[LabelledDrive], classify: Classifier
) -> dict[str, Any] | None:
    seconds = [each for drive in drives for each in corrected_segments(drive, (1,))]
    right = [_says_aggressive(window, classify) == label for window, label in seconds]
    return {"seconds": len(right), "followed_share": share(right)} if right else None


def scores(truth: Sequence[bool], said: Sequence[bool]) -> dict[str, Any]:
    right = np.equal(truth, said)
    found, errors = int((right & np.array(truth)).sum()), int((~right).sum())
    return {
        "segments": len(truth),
        "aggressive_share": share(truth),
        "int8_accuracy": share(right),
        "int8_f1": round(2 * found / (2 * found + errors), 4) if found or errors else None,
    }


def share(flags: Iterable[Any]) -> float:
    return round(float(np.mean(list(flags))), 4)


def _refitted_segments(
    drives: Sequence[LabelledDrive], length_s: int, classify: Classifier
) -> Iterator[tuple[bool, bool, set[str]]]:
    """What the rules said, what the model says, and which rules were broken."""
    for run in (drive.refitted for drive in drives if drive.split == "test"):
        for span in cut(run, repeat(length_s)):
            truth = is_segment_aggressive(run.labels[place] for place in span)
            if truth is not None:
                raised = {f for f in FLAGS for place in span if getattr(run.rows[place], f)}
                yield truth, _says_aggressive(window_of(run, span), classify), raised


def _says_aggressive(segment: bytes, classify: Classifier) -> bool:
    return classify(Window(segment, NOBODY_AHEAD, None)).probability >= 0.5
