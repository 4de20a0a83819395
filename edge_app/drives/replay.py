"""Replays one drive: the engine over its samples, or what its live run recorded."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from edge_app.config import Config, ModelConfig
from edge_app.core.engine import run_drive
from edge_app.core.outputs import Output, Summary
from edge_app.core.samples import Note, Position, Sample, SpeedLimit
from edge_app.drives.drive import Drive
from edge_app.drives.files import read_drive
from edge_app.drives.live_run import first_difference, is_complete, summary_of_unsealed
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.drives.results import FILE_NAMES, remove_results, render, write_results
from edge_app.errors import SafeGapError
from edge_app.model import Model, load_model
from edge_app.speed_map.limits import MapLimits


@dataclass(frozen=True)
class Replayed:
    summary: Summary
    files: dict[str, str]  # The text of each result file, by its name.
    notes: list[str]  # About this drive.
    model_notes: list[str]  # The same for many drives, so worth saying once.
    matches_live_run: bool | None  # None where there was nothing to compare.


class Setup(NamedTuple):
    """What the engine runs a drive with."""

    config: Config
    model: Model | None
    samples: Iterable[Sample]
    model_notes: list[str]


@dataclass
class _Run:
    outputs: Sequence[Output]
    model_sha256: str | None = None
    notes: list[str] = field(default_factory=list)
    model_notes: list[str] = field(default_factory=list)
    matches_live_run: bool | None = None


def replay_drive(
    path: Path,
    folder: Path,
    config: Config | None = None,
    *,
    recorded: bool = False,
    mapping: ColumnMapping | None = None,
) -> Replayed:
    """Writes one drive's result files into `folder`. A drive that fails leaves none there.

    With no `config`, a trip log runs with its own and a CSV with the defaults.
    """
    if any((folder / name).resolve() == path.resolve() for name in FILE_NAMES):
        raise SafeGapError(f"the results would overwrite {path}; use another --out")
    try:
        replayed = replay_in_memory(path, config, recorded, mapping)
    except (SafeGapError, OSError):
        remove_results(folder)
        raise
    write_results(folder, replayed.files)
    return replayed


def replay_in_memory(
    path: Path, config: Config | None, recorded: bool, mapping: ColumnMapping | None = None
) -> Replayed:
    drive = read_drive(path, config, mapping)
    run = _as_recorded(path, drive) if recorded else _through_engine(drive, config)
    summary = next(output for output in reversed(run.outputs) if isinstance(output, Summary))
    notes = [*drive.notes, *run.notes]
    if "layout" in drive.facts and summary.harsh_events.get("braking") is None:
        notes.append("its speeds are too far apart to show harsh events, so those are unknown")
    report: dict[str, Any] = {"drive": path.name, "source": "recorded" if recorded else "replayed"}
    report |= {name: value for name, value in asdict(summary).items() if name != "t_ns"}
    report |= drive.facts
    if not recorded:
        report["model_sha256"] = run.model_sha256
    if run.matches_live_run is not None:
        report["matches_live_run"] = run.matches_live_run
    report["notes"] = [*notes, *run.model_notes]
    files = render(run.outputs, drive.start.t_ns, report)
    return Replayed(summary, files, notes, run.model_notes, run.matches_live_run)


def prepare(drive: Drive, given: Config | None) -> Setup:
    config = given or drive.config or Config()
    model_notes = []
    if given is None and config.model.dir and not _is_folder(config.model.dir):
        model_notes.append(
            f"the unit's model, {config.model.dir}, is not on this machine; using the shipped one"
        )
        config = replace(config, model=ModelConfig())
    model, loading_notes = _model(config)
    # A trip log already holds what the unit's own map said.
    samples = _with_map(drive, Path(given.map.file)) if given and given.map else drive.samples
    return Setup(config, model, samples, [*model_notes, *loading_notes])


def _through_engine(drive: Drive, given: Config | None) -> _Run:
    config, model, samples, model_notes = prepare(drive, given)
    outputs = list(run_drive(drive.start, samples, config, model.classify if model else None))
    run = _Run(outputs, model.sha256 if model else None, [], model_notes)
    if given is None and drive.recorded is not None:
        difference = first_difference(drive.recorded, outputs, drive.start.t_ns)
        run.matches_live_run = difference is None
        if difference:
            run.notes.append(
                f"the replay differs from the live run: {difference}; "
                "--recorded writes what the live run did"
            )
    return run


def _with_map(drive: Drive, map_file: Path) -> Iterator[Sample]:
    """The drive's samples, with this map's limits in place of any other map's."""
    own = (s for s in drive.samples if not (isinstance(s, SpeedLimit | Note) and s.source == "map"))
    has_positions = is_on_map = False
    with closing(MapLimits(map_file)) as limits:
        for sample in limits.add_to(own):
            if isinstance(sample, Position):
                has_positions = True
            elif isinstance(sample, SpeedLimit) and sample.source == "map":
                is_on_map = is_on_map or sample.unlimited or sample.limit_kmh is not None
            elif isinstance(sample, Note) and sample.source == "map":
                drive.notes.append(sample.text)
            yield sample
    if has_positions and not is_on_map:
        drive.notes.append(f"{map_file} gave no limit anywhere on this drive; does it cover it?")


def _as_recorded(path: Path, drive: Drive) -> _Run:
    if drive.recorded is None:
        raise SafeGapError(f"{path} is no trip log, so it holds no live run; drop --recorded")
    start = drive.start
    end_ns = max((sample.t_ns for sample in drive.samples), default=start.t_ns)
    if is_complete(drive.recorded):
        return _Run(drive.recorded)
    summary = summary_of_unsealed(drive.recorded, start.sensors, start.t_ns, end_ns)
    note = "the live run left no summary, so distance and top speed come from its rows"
    return _Run([*drive.recorded, summary], notes=[note])


def _is_folder(name: str) -> bool:
    try:
        return Path(name).is_dir()
    except OSError:  # The unit's paths may be closed to this user.
        return False


@lru_cache(maxsize=8)
def _model(config: Config) -> tuple[Model | None, list[str]]:
    try:
        model = load_model(config)
    except SafeGapError as error:
        return None, [f"replaying without the CNN: {error}"]
    return model, model.notes
