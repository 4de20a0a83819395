"""The layout of results.json. Scores run from 0 to 1, and lists are by zone."""

from msgspec import Struct
from msgspec.structs import replace

from fleet_app.studies.metrics import Verdicts
from fleet_app.studies.results import Header, Source
from fleet_app.studies.zones.paper import PaperScores

HYBRIDS = ("DNN-RF", "CNN-LSTM", "RNN-AdaBoost")
STAND_ALONE = ("DNN", "RF", "CNN", "LSTM", "RNN", "AdaBoost")
BASELINE = "Majority"
SAVED = "DNN-RF"  # The paper's best, not ours: picking by test score would flatter it.


class Plan(Struct, frozen=True):
    """The defaults are the paper's, and then our limits. None is no limit."""

    name: str = "full"
    forest_trees: int = 500
    forest_depth: int = 20
    boosted_trees: int = 100
    boosted_depth: int = 3
    boosting_rate: float = 0.1
    most_tree_examples: int | None = 20_000
    most_steps: int | None = 40_000
    steps_between_checks: int = 1000
    patience_steps: int | None = 3000
    least_gain: float = 0.002  # In validation loss.
    importance_trees: int = 100
    sequence_intervals: int = 5
    explained_per_zone: int = 30
    lime_samples: int = 1000

    @property
    def quick(self) -> bool:
        return self.name == "quick"


FULL = Plan()
EXHAUSTIVE = replace(
    FULL, name="exhaustive", most_tree_examples=None, most_steps=None, patience_steps=None
)
QUICK = Plan(
    name="quick",
    forest_trees=20,
    boosted_trees=15,
    most_tree_examples=3000,
    most_steps=300,
    steps_between_checks=100,
    importance_trees=10,
    explained_per_zone=5,
    lime_samples=300,
)


class Learning(Struct, frozen=True):
    """The lists have an entry for each check."""

    epochs: list[float]
    validation_loss: list[float]
    kept_epoch: float
    stopped_by: str


class ZoneExplanation(Struct, frozen=True):
    intervals: int
    mean_weight: dict[str, float]
    mean_absolute_weight: dict[str, float]
    mean_r_squared: float


class Explanation(Struct, frozen=True):
    """A weight is the change in a zone's probability for a standard deviation of a predictor."""

    overall: dict[str, float]
    by_zone: dict[str, ZoneExplanation]


class Fit(Struct, frozen=True):
    test: Verdicts
    by_phase: dict[str, Verdicts]
    evaluation_only: Verdicts | None
    learning: Learning | None = None
    lime: Explanation | None = None


class Trial(Struct, frozen=True):
    not_run: str | None = None
    intervals: dict[str, list[int]] = {}  # By part.
    drivers: dict[str, int | None] = {}
    models: dict[str, Fit] = {}


class Phase(Struct, frozen=True):
    intervals: list[int]
    predictor_means: dict[str, float]
    trained_alone: Trial  # Its `by_phase` is the transfer to each other phase.


class Results(Header, frozen=True, kw_only=True):
    plan: Plan
    sources: list[Source]
    notes: list[str]
    trip_means: bool
    intervals_read: int
    intervals_left_out: dict[str, int]
    intervals: int
    zone_counts: dict[str, int]
    evaluation_only_intervals: int
    predictors: list[str]
    predictors_omitted: dict[str, str]
    importance: dict[str, float]  # The fall in balanced accuracy, with headway kept out.
    importance_with_headway: dict[str, float]  # As in the paper's Table A1. It feeds no model.
    splits: dict[str, Trial]  # `random`, `by_driver`, and `by_trip` if the latter cannot run.
    main_split: str  # The strictest that ran: of the sequences, LIME, phases and saved model.
    sequences: Trial
    phases: dict[str, Phase]
    paper_table_3: list[PaperScores]
    paper_table_4: dict[str, dict[str, float]]
    paper_table_a1: dict[str, dict[str, float]]
