"""The layout of results.json. Shares run from 0 to 1, and null (NaN, in memory) is unknown."""

from typing import Literal, TypeAlias

from msgspec import Struct

from fleet_app.studies.cluster_scores import ClusterScores
from fleet_app.studies.results import Header, Source

Kind: TypeAlias = Literal["simple", "full", "attention"]
KINDS: tuple[Kind, ...] = ("simple", "full", "attention")
NO_CHANGE, USUAL = "no change", "usual action"
# The paper's own model, and the one step that every input has: fixed, not picked by its score.
JUDGE: Kind = "attention"
JUDGE_STEP_S = 1.0
POOLED = "all"  # The network for clusters that are too small to have their own.


class Plan(Struct, frozen=True):
    quick: bool = False
    steps_s: tuple[float, ...] = (0.5, 1.0, 3.0)
    max_epochs: int = 800
    patience_epochs: int = 5
    patience_batches: int = 40  # A small cluster's epoch is one batch, which tells little.
    least_gain: float = 0.01
    batch: int = 16
    learning_rate: float = 0.005


FULL = Plan()
QUICK = Plan(quick=True, steps_s=(JUDGE_STEP_S,), max_epochs=15, batch=4, learning_rate=0.02)


class Box(Struct, frozen=True):
    """Percentiles 5, 25, 50, 75 and 95. The outer two bound the typical range."""

    low: float
    q1: float
    median: float
    q3: float
    high: float


class Cluster(Struct, frozen=True):
    name: str
    speed_bin: str
    centroid: dict[str, float]
    trajectories: dict[str, int]  # By part.
    by_month: dict[str, int]
    boxes: dict[str, Box]  # Of its training trajectories' 1 s steps.


class Layout(Struct, frozen=True):
    """A way to cluster. CH and DBI are means over the speed bins, and SSE is their sum."""

    speed_bins: int
    clusters_per_bin: int
    chi: float | None
    dbi: float | None
    sse: float | None
    by_bin: dict[str, ClusterScores]


class Accuracy(Struct, frozen=True):
    actions: int  # How many were scored.
    exact: float
    acceptable: float


class Scores(Struct, frozen=True):
    overall: Accuracy
    by_action: dict[str, Accuracy]
    mae: dict[str, float]


class Fit(Struct, frozen=True):
    network: str
    kind: Kind
    training_trajectories: int
    epochs: int
    best_epoch: int
    validation_mse: float


class Trial(Struct, frozen=True):
    """One step length. Scores are of the test part."""

    step_s: float
    not_run: str | None = None
    models: dict[str, Scores] = {}
    by_cluster: dict[str, dict[str, Scores]] = {}
    by_month: dict[str, dict[str, Scores]] = {}
    fits: list[Fit] = []


class Verdict(Struct, frozen=True):
    trajectory: str
    part: str
    cluster: str | None  # None in a speed bin that had no training trajectory.
    duration_s: float
    mean_speed_kmh: float
    means: dict[str, float]
    deviation: float  # Mean |actual - recommended|, in standard deviations of the actions.
    centroid_distance: float  # In the same unit.
    exact: float
    acceptable: float


class Example(Struct, frozen=True):
    verdict: Verdict
    path: list[list[float]]
    actual: dict[str, list[float]]  # From the trajectory's second step on.
    recommended: dict[str, list[float]]


class Results(Header, frozen=True, kw_only=True):
    plan: Plan
    sources: list[Source]
    dropped_points: dict[str, int]
    actions: list[str]
    clustered_on: list[str]
    omissions: list[str]
    split_by: str
    parts: dict[str, int]
    speed_bin_edges_kmh: list[float]
    range_edges: dict[str, list[float]]
    clusters: list[Cluster]
    layouts: list[Layout]
    trials: list[Trial]
    most_deviant: list[Example]
    least_deviant: list[Example]
    farthest_from_centroid: list[Verdict]
    trajectories: list[Verdict]  # The most deviant first.
    map_paths: dict[str, list[list[list[float]]]]  # A sample, by speed bin.
