"""What results.json holds. `ha` is harsh accelerations and `hb` harsh brakings."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from fleet_app.studies.harsh_events.paper import BEST_MODEL
from fleet_app.studies.metrics import Verdicts
from fleet_app.studies.results import Header, Source

SplitName: TypeAlias = Literal["by_driver", "stratified"]
SPLIT_NAMES: dict[SplitName, str] = {"by_driver": "split by driver", "stratified": "random split"}


class Plan(Struct, frozen=True):
    quick: bool = False
    grid_search: bool = False
    predictors: tuple[str, ...] = ()  # With none, the most important are chosen.
    min_km: float = 0.0
    keep: str = BEST_MODEL


class Clusters(Struct, frozen=True):
    centroids_per_100km: tuple[float, float]
    threshold_per_100km: float
    threshold_interval_per_100km: tuple[float, float] | None  # 95%, by bootstrap.
    trips: int
    dangerous_trips: int
    dangerous_by_one_event: int | None
    histogram_edges_per_100km: list[float]
    histogram_trips: list[int]


class Measures(Struct, frozen=True):
    """Up to `f_measure`, the mean of both classes, as in the paper's tables."""

    accuracy: float | None
    precision: float | None
    recall: float | None
    false_alarm_rate: float | None
    f_measure: float | None
    auc: float | None
    specificity: float | None
    by_class: Verdicts  # Class 1 is dangerous.
    roc: list[tuple[float, float]]  # False-alarm rate and recall of the dangerous class.


class Candidate(Struct, frozen=True):
    settings: dict[str, Any]
    auc: float


class Fit(Struct, frozen=True):
    settings: dict[str, Any]
    test: Measures
    evaluation_only: Measures | None = None
    grid: list[Candidate] = []


class Part(Struct, frozen=True):
    trips: int
    dangerous_trips: int


class Trial(Struct):
    split: SplitName
    parts: dict[str, Part]
    not_run: str | None = None
    unusable: dict[str, str] = {}  # Why, for each such column.
    importance: dict[str, float] = {}
    predictors: list[str] = []
    models: dict[str, Fit] = {}
    baselines: dict[str, Fit] = {}


class Target(Struct):
    clusters: Clusters | None
    not_run: str | None = None
    give_aways: list[str] = []
    trials: list[Trial] = []

    @property
    def headline(self) -> Trial | None:
        """By driver where that ran, as a random split flatters a model."""
        return next((trial for trial in self.trials if not trial.not_run), None)


class Statistics(Struct, frozen=True):
    unit: str
    known: int
    mean: float
    deviation: float
    least: float
    most: float


class Results(Header, frozen=True, kw_only=True):
    thresholds_per_100km: dict[str, float | None]
    trips: int
    plan: Plan
    notices: list[str]
    sources: list[Source]
    withheld_columns: list[str]
    unread_columns: list[str]
    statistics: dict[str, Statistics]
    targets: dict[str, Target]
    paper: dict[str, Any]
