"""The paper's columns (Table A1), settings (section 3.4) and results (3.2, Tables 2 and 3)."""

from typing import Any, NamedTuple

STUDY = "harsh-events"


class Column(NamedTuple):
    unit: str
    ours: str | None = None  # In the fleet's `trips`.


RATES = {"ha": "ha/100 km", "hb": "hb/100 km"}
TITLES = {"ha": "Harsh accelerations", "hb": "Harsh brakings"}
DISTANCE = "total_distance"
SHORTEST_TRIP_KM = 0.5
PREDICTOR_COUNT = 5

# The labels are made from these, or these from the same events. None is ever a predictor.
WITHHELD = {
    "ha/100 km": Column("", "harsh_accelerations_per_100km"),
    "hb/100 km": Column("", "harsh_brakings_per_100km"),
    "ha": Column("", "harsh_accelerations"),
    "hb": Column("", "harsh_brakings"),
    "ha_score": Column("%", "acceleration_score"),
    "hb_score": Column("%", "braking_score"),
    "total_score": Column("%", "total_score"),
}
CANDIDATES = {
    "duration": Column("s", "duration_s"),
    "total_distance": Column("km", "distance_km"),
    "speeding_score": Column("%", "speeding_score"),
    "mu_score": Column("%"),
    "risky_hours": Column("km", "night_km"),
    "sum_speeding": Column("s", "speeding_s"),
    "av_speeding_kmh": Column("km/h", "speeding_excess_kmh"),
    "time_mobile_usage": Column("s"),
    "driving_duration": Column("s", "driving_s"),
    "avg speed": Column("km/h", "mean_speed_kmh"),
    "time_mobile_usage/driving duration": Column("s/s"),
    "sum_speeding/driving duration": Column("s/s", "speeding_share"),
    "av_speeding_kmh_no_changer": Column("km/h", "over_limit_kmh"),
    "avg driving speed": Column("km/h", "mean_driving_speed_kmh"),
    "GRdriving": Column("%"),
    "GRwalking": Column("%"),
}
COLUMNS = WITHHELD | CANDIDATES

_BOOSTING = {"n_estimators": 200, "max_depth": 6, "learning_rate": 0.1}
SETTINGS: dict[str, dict[str, Any]] = {
    "RF": {"n_estimators": 150, "criterion": "entropy", "max_depth": 20},
    "GB": _BOOSTING,
    "XGBoost": _BOOSTING,
    "MLP": {
        "activation": "tanh",
        "alpha": 0.0001,
        "hidden_layer_sizes": (10, 30, 10),
        "learning_rate": "adaptive",
    },
    "kNN": {"n_neighbors": 7},
}
BEST_MODEL = "GB"

MEASURES = ("accuracy", "precision", "recall", "false_alarm_rate", "f_measure", "auc")
_PERCENTS = {
    "ha": {
        "RF": (70.83, 55.16, 66.39, 33.61, 52.64, 73.98),
        "GB": (65.28, 55.15, 68.05, 31.95, 50.25, 75.10),
        "XGBoost": (66.76, 55.09, 67.46, 32.54, 50.86, 74.26),
        "MLP": (68.16, 55.26, 67.65, 32.35, 51.63, 74.67),
        "kNN": (72.70, 53.46, 60.08, 39.92, 51.47, 64.55),
    },
    "hb": {
        "RF": (67.78, 57.20, 66.48, 33.52, 55.09, 73.62),
        "GB": (63.36, 57.36, 67.91, 32.09, 53.13, 74.88),
        "XGBoost": (64.53, 57.20, 67.30, 32.70, 53.60, 74.28),
        "MLP": (62.96, 57.29, 67.80, 32.20, 52.88, 74.69),
        "kNN": (68.45, 54.88, 60.55, 39.45, 53.19, 65.00),
    },
}
PUBLISHED: dict[str, Any] = {
    "trips": 356_162,
    "centroids_per_100km": {"ha": (5.693, 91.942), "hb": (7.975, 82.835)},
    "thresholds_per_100km": {"ha": 48.82, "hb": 45.40},
    "dangerous_trips": {"ha": 25_767, "hb": 40_176},
    "predictors": (DISTANCE, "driving_duration", "avg driving speed", "speeding_score", "mu_score"),
    "models": {
        target: {
            model: {name: round(p / 100, 4) for name, p in zip(MEASURES, percents, strict=True)}
            for model, percents in table.items()
        }
        for target, table in _PERCENTS.items()
    },
}
