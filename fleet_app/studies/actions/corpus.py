"""The trajectories in whatever the study is given: messages, stores and drives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_app.errors import SafeGapError
from fleet_app.progress import say, track
from fleet_app.studies.actions.messages import Messages, read_messages
from fleet_app.studies.actions.reconstruction import reconstruct
from fleet_app.studies.actions.trajectories import FEWEST_MESSAGES, SHORTEST_S, Trajectory
from fleet_app.studies.actions.trips import from_trips
from fleet_app.studies.inputs import as_text, is_store, read_inputs
from fleet_app.studies.paper_table import SUFFIXES
from fleet_app.studies.replay import AS_RECORDED, Replay
from fleet_app.studies.results import Source
from fleet_app.training.credits import CREDITS

LAYOUT = "Basic Safety Messages (coreData_id, coreData_speed and Tampa's other columns)"


@dataclass(frozen=True)
class Corpus:
    trajectories: list[Trajectory]
    dropped_points: dict[str, int]  # By reason.
    sources: list[Source]
    left_out: list[str]


def read_corpus(paths: Sequence[Path], replay: Replay = AS_RECORDED) -> Corpus:
    """A folder with any table of messages in it is read for those alone."""
    dropped: Counter[str] = Counter()
    left_out: list[str] = []
    files: dict[Path, Messages] = {}
    others = []
    for path in paths:
        found, failures = ({}, []) if is_store(path) else _read_tables(path, dropped)
        if not found:
            others.append(path)
        files |= found
        left_out += failures
    trajectories, sources = [], []
    if files:
        say("Reconstructing trajectories")
        trajectories += reconstruct(list(files.values()), dropped)
        sources += _sources(files)
    if others:
        inputs = read_inputs(others, ["rows"], replay, LAYOUT)
        trajectories += from_trips(inputs.tables, dropped)
        sources += inputs.sources
        left_out += inputs.left_out
    else:
        replay.refuse_without_drives()
    if not trajectories:
        counts = ", ".join(f"{count:,} {why}" for why, count in (+dropped).items())
        raise SafeGapError(
            f"no trajectory to study (points dropped: {counts or 'none'}); give driving that lasts "
            f"{SHORTEST_S} s, with at least {FEWEST_MESSAGES} messages or a row a second"
        )
    return Corpus(trajectories, dict(sorted((+dropped).items())), sources, left_out)


def _read_tables(given: Path, dropped: Counter[str]) -> tuple[dict[Path, Messages], list[str]]:
    inside = sorted(path for path in given.rglob("*") if path.suffix.lower() in SUFFIXES)
    found, failures = {}, []
    for path in track(inside, "Looking for messages") if given.is_dir() else [given]:
        try:
            if messages := read_messages(path, dropped):
                found[path.resolve()] = messages
        except SafeGapError as error:
            failures.append((path, error))
    if not found:
        # Among drives, a broken file is for their reader to name.
        if failures and (given.is_file() or len(failures) == len(inside)):
            raise failures[0][1]
        return {}, []
    left_out = [as_text(str(error).replace(str(path), path.name)) for path, error in failures]
    for message in left_out:
        say(f"Left out: {message}")
    return found, left_out


def _sources(files: dict[Path, Messages]) -> list[Source]:
    counts: Counter[str] = Counter()
    for path, messages in files.items():
        folder = path.parent.name.lower()
        counts[folder if folder in CREDITS else "Basic Safety Messages"] += len(messages.ids)
    return [
        Source(name, CREDITS.get(name), f"{count:,} messages with a time, position and speed")
        for name, count in sorted(counts.items())
    ]
