"""From drive files to a model folder: the int8 file, its manifest and its card."""

import json
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import msgspec

from edge_app.config import Config, ModelConfig
from edge_app.core.observer import SCHEMA
from edge_app.core.settings import Rules
from edge_app.drives.search import plan_replay
from edge_app.errors import SafeGapError
from edge_app.model import (
    FORMAT_VERSION,
    MANIFEST_FILE,
    MODEL_FILE,
    Manifest,
    Model,
    label_thresholds,
)
from fleet_app.progress import say
from fleet_app.training import scoring
from fleet_app.training.card import CARD_FILE, model_card
from fleet_app.training.corpus import (
    LabelledDrive,
    label_recorded,
    label_synthetic,
    without_fallback_limit,
)
from fleet_app.training.corrections import apply_corrections, read_corrections
from fleet_app.training.examples import forecast_examples, segment_examples
from fleet_app.training.forecast_scoring import forecast_errors
from fleet_app.training.robustness import robustness
from fleet_app.training.splits import Split

LEARNT_FROM: tuple[Split, ...] = ("train", "validation")


def train_model(
    paths: Sequence[Path], out: Path, rules: Rules, seed: int, corrections: Path | None = None
) -> dict[str, Any]:
    """Returns the manifest."""
    recorded, files_left_out = _read_drives(paths, out, rules, seed, corrections)
    out.mkdir(parents=True, exist_ok=True)
    # Made first, so that a folder that cannot be written fails before the minutes of training.
    # Files move out of it only when all are whole: an interrupted run leaves the old model.
    with TemporaryDirectory(prefix=".training-", dir=out) as name:
        staging = Path(name)
        manifest = _train([*recorded, *label_synthetic(rules, seed)], rules, seed, staging)
        manifest["training"]["files_left_out"] = files_left_out
        (staging / MANIFEST_FILE).write_bytes(f"{json.dumps(manifest, indent=2)}\n".encode())
        (staging / CARD_FILE).write_bytes(model_card(manifest).encode())
        for file in (MODEL_FILE, MANIFEST_FILE, CARD_FILE):
            (staging / file).replace(out / file)
    return manifest


def _read_drives(
    paths: Sequence[Path], out: Path, rules: Rules, seed: int, corrections: Path | None
) -> tuple[list[LabelledDrive], int]:
    plan = plan_replay(paths, out)
    problems = [message for _, message in plan.failures]
    files = [job.path for job in plan.jobs]
    spans = read_corrections(corrections, files) if corrections else []
    drives = label_recorded(files, rules, seed, problems.append)
    if paths and not drives:
        nothing = f"no drives in {', '.join(map(str, paths))}; name drive CSVs or trip logs"
        raise SafeGapError(problems[0] if problems else nothing)
    for problem in problems:
        say(f"left out: {problem}")
    apply_corrections(spans, drives)
    return drives, len(problems)


def _train(drives: list[LabelledDrive], rules: Rules, seed: int, folder: Path) -> dict[str, Any]:
    """Leaves in `folder` a model that replay can load, which is how it is scored."""
    segments = [segment_examples(drives, split, seed) for split in LEARNT_FROM]
    forecasts = [forecast_examples(drives, split, seed) for split in LEARNT_FROM]
    counts = {"segments": len(segments[0].targets), "forecasts": len(forecasts[0].targets)}
    say("Training on {segments:,} segments and {forecasts:,} forecasts".format(**counts))
    from fleet_app.training.network import Network  # Slow, so not before the input is checked.

    network = Network(seed)
    best_epochs = {
        "segments": network.fit_segments(*segments),
        "forecasts": network.fit_forecast(*forecasts),
    }
    say("Converting to int8 and scoring")
    tflite = network.to_int8(segments[0], forecasts[0])
    model = Model(tflite)
    header = Manifest(FORMAT_VERSION, model.sha256, SCHEMA, label_thresholds(rules))
    (folder / MODEL_FILE).write_bytes(tflite)
    (folder / MANIFEST_FILE).write_bytes(msgspec.json.encode(header))
    config = Config(without_fallback_limit(rules), model=ModelConfig(str(folder)))
    replays = scoring.replay_unseen(drives, config)
    return {
        **msgspec.to_builtins(header),
        "size_bytes": len(tflite),
        "seed": seed,
        "training": {
            "parameters": network.parameters,
            **counts,
            "best_epochs": best_epochs,
            "software": {name: version(name) for name in ("safegap", "keras", "numpy")},
        },
        "data": _data_used(drives),
        "figures": {
            "segment_s": rules.segment_s,
            "agreement": list(scoring.agreement(replays, network.unquantised)),
            "forecast": list(forecast_errors(drives, replays)),
            **robustness((replay.drive for replay in replays), config, model.classify),
            "by_length": list(scoring.by_length(drives, rules.segment_s, model.classify)),
            "by_case": list(scoring.by_case(drives, rules.segment_s, model.classify)),
            "corrections": scoring.corrections_learnt(drives, model.classify),
        },
    }


def _data_used(drives: Sequence[LabelledDrive]) -> list[dict[str, Any]]:
    parts: defaultdict[tuple[str, Split], list[LabelledDrive]] = defaultdict(list)
    for drive in drives:
        parts[drive.origin.dataset, drive.split].append(drive)
    return [
        {
            "dataset": dataset,
            "split": split,
            "groups": len({drive.origin.group for drive in members}),
            "drives": len(members),
            "hours": round(sum(len(drive.as_recorded.rows) for drive in members) / 3600, 2),
        }
        for dataset in sorted({dataset for dataset, _ in parts})
        for split in get_args(Split)
        if (members := parts.get((dataset, split)))
    ]
