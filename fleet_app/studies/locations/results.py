"""What results.json holds. Counts, shares and names are of measured vehicles only."""

from msgspec import Struct

from fleet_app.studies.cluster_scores import ClusterScores
from fleet_app.studies.locations.naming import Cluster
from fleet_app.studies.locations.projection import Projection
from fleet_app.studies.results import Header, Source

STUDY = "locations"
METHODS = {"kmeans": "K-means", "dbscan": "DBSCAN", "mean_shift": "Mean shift", "dec": "DEC"}
CHOSEN = "dec"  # The paper's choice.
UNIFIED = "unified"


class Plan(Struct, frozen=True):
    quick: bool
    dec_steps: int
    elbow_starts: int
    mean_shift_starts: int


class Fit(Struct, frozen=True):
    clusters: list[Cluster]
    scores: ClusterScores
    scores_with_made_up: ClusterScores | None  # As the paper counts them.
    settings: dict[str, float]


class Dataset(Struct, frozen=True):
    name: str
    vehicles: int
    made_up: int
    projection: Projection
    loadings: list[list[float]]
    elbow_sse: list[float]
    elbow_k: int
    k_distances: list[float]
    fits: dict[str, Fit]

    @property
    def title(self) -> str:
        return self.name.capitalize() + (", oversampled" if self.made_up else "")


class Shares(Struct, frozen=True):
    vehicles: int
    counts: dict[str, int]
    shares: dict[str, float]


class Place(Struct, frozen=True):
    cell: int
    latitude: float
    longitude: float
    passes: int
    aggressive: int
    share: float
    low: float
    high: float
    is_hot: bool
    drivers: int  # With an aggressive pass.


class Places(Struct, frozen=True):
    least_accel_mps2: float
    squares: int
    hot_squares: int
    passes: int
    aggressive: int
    ranking: list[Place]


class Fitting(Struct, frozen=True):
    plan: Plan
    vehicles: int  # Fewer than all, where a sample was fitted.
    datasets: list[Dataset]  # The last is the saved model's.
    not_run: list[str]
    shuffled: ClusterScores  # Of the last one's chosen labels, dealt out at random.


class Results(Header, frozen=True, kw_only=True):
    sources: list[Source]
    layout: str
    quick: bool
    vehicles: int
    omitted: dict[str, int]
    feature_means: dict[str, dict[str, float | None]]  # By class.
    shares: dict[str, dict[str, Shares]]  # By method, then class.
    places: Places | None
    places_by_cluster_alone: Places | None
    fitting: Fitting | None  # None where a saved model was used.
