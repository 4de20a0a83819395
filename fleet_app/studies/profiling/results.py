"""The layout of this study's results.json. The positive class is "aggressive"."""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge_app.core.settings import Rules
from fleet_app.studies.drives import Dataset
from fleet_app.studies.metrics import Scores
from fleet_app.studies.profiling.paper import Published
from fleet_app.studies.results import Header
from fleet_app.studies.splitting import Part

SplitName: TypeAlias = Literal["stratified", "by_driver"]

NETWORKS = ("DNN", "RNN", "CNN")
BASELINE = "majority"


class Plan(Struct, frozen=True):
    quick: bool
    segment_lengths_s: tuple[int, ...]
    batch: int
    max_epochs: int
    patience_epochs: int


class Learning(Struct, frozen=True):
    parameters: int
    best_epoch: int
    training_loss: list[float]
    validation_loss: list[float]


class Fit(Struct, frozen=True):
    training_accuracy: float | None
    test: Scores
    evaluation_only: Scores | None  # On the datasets that may not be trained on, if any.
    learning: Learning | None  # None for the baseline.


class Count(Struct, frozen=True):
    safe: int
    aggressive: int


class Trial(Struct, frozen=True):
    """One segment length under one split."""

    segment_s: int
    split: SplitName
    segments: dict[Part, Count]
    segments_without_speed: int
    not_run: str | None = None  # The reason; there are then no models.
    training_ranges: dict[str, tuple[float, float]] = {}
    models: dict[str, Fit] = {}


class Results(Header, frozen=True, kw_only=True):
    plan: Plan
    rules: Rules
    datasets: list[Dataset]
    rows: int
    unknown_rows: dict[str, int]
    rows_by_broken_rule: dict[str, int]
    driver_split: dict[str, Part]
    trials: list[Trial]
    paper_table_6: list[Published]
