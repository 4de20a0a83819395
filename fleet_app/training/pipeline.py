"""From drive files to a model folder: the int8 file, its manifest and its card."""

import json
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import msgspec

from edge_app.core import features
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
from fleet_app.training.card import CARD_FILE, model_card
from fleet_app.training.corpus import LabelledDrive, label_recorded, label_synthetic
from fleet_app.training.examples import examples
from fleet_app.training.progress import say
from fleet_app.training.scoring import score
from fleet_app.training.splits import Split


def train_model(paths: Sequence[Path], out: Path, rules: Rules, seed: int) -> dict[str, Any]:
    """Returns the manifest."""
    recorded, files_left_out = _read_drives(paths, out, rules, seed)
    out.mkdir(parents=True, exist_ok=True)
    # Made first, so that a folder that cannot be written fails before the minutes of training.
    # Files move out of it only when all are whole: an interrupted run leaves the old model.
    with TemporaryDirectory(prefix=".training-", dir=out) as staging:
        tflite, manifest = _train([*recorded, *label_synthetic(rules, seed)], rules, seed)
        manifest["training"]["files_left_out"] = files_left_out
        files = {
            MODEL_FILE: tflite,
            MANIFEST_FILE: f"{json.dumps(manifest, indent=2)}\n".encode(),
            CARD_FILE: model_card(manifest).encode(),
        }
        for name, content in files.items():
            Path(staging, name).write_bytes(content)
        for name in files:
            Path(staging, name).replace(out / name)
    return manifest


def _read_drives(
    paths: Sequence[Path], out: Path, rules: Rules, seed: int
) -> tuple[list[LabelledDrive], int]:
    plan = plan_replay(paths, out)
    problems = [message for _, message in plan.failures]
    drives = label_recorded([job.path for job in plan.jobs], rules, seed, problems.append)
    if paths and not drives:
        nothing = f"no drives in {', '.join(map(str, paths))}; name drive CSVs or trip logs"
        raise SafeGapError(problems[0] if problems else nothing)
    for problem in problems:
        say(f"left out: {problem}")
    return drives, len(problems)


def _train(drives: list[LabelledDrive], rules: Rules, seed: int) -> tuple[bytes, dict[str, Any]]:
    train, validation = examples(drives, "train", seed), examples(drives, "validation", seed)
    say(f"Training on {len(train.labels):,} segments, validating on {len(validation.labels):,}")
    from fleet_app.training.network import Network  # Slow, so not before the input is checked.

    network = Network(seed)
    best_epoch = network.fit(train, validation)
    say("Converting to int8 and scoring")
    tflite = network.to_int8(train)
    model = Model(tflite)
    header = Manifest(FORMAT_VERSION, model.sha256, features.SCHEMA, label_thresholds(rules))
    return tflite, {
        **msgspec.to_builtins(header),
        "size_bytes": len(tflite),
        "seed": seed,
        "training": {
            "parameters": network.parameters,
            "segments": len(train.labels),
            "best_epoch": best_epoch,
            "software": {name: version(name) for name in ("safegap", "keras", "numpy")},
        },
        "data": _data_used(drives),
        "figures": score(drives, rules, model.classify, network.probabilities),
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
            "hours": round(sum(len(drive.as_recorded) for drive in members) / 3600, 2),
        }
        for dataset in sorted({dataset for dataset, _ in parts})
        for split in get_args(Split)
        if (members := parts.get((dataset, split)))
    ]
