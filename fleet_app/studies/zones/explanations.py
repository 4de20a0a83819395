"""LIME, over all test intervals as in the paper, and zone by zone."""

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

from edge_app.core.zones import ZONE_NAMES
from fleet_app.studies.scaling import Floats
from fleet_app.studies.splitting import Indices
from fleet_app.studies.zones.models import Model
from fleet_app.studies.zones.results import Explanation, Plan, ZoneExplanation


def explain(
    model: Model,
    train: Floats,
    test: tuple[Floats, Indices],
    names: list[str],
    plan: Plan,
    seed: int,
) -> Explanation:
    """Each sampled test interval explains the probability of the zone that it really was in."""
    # Not in quartiles: event counts are mostly 0, and a slope also says which way a predictor acts.
    explainer = LimeTabularExplainer(
        train,
        discretize_continuous=False,
        sample_around_instance=True,
        feature_selection="none",
        random_state=seed,
    )
    low, high = train.min(axis=0), train.max(axis=0)
    is_count = (train == train.round()).all(axis=0)

    def probabilities(neighbours: Floats) -> Floats:
        # Only values that can occur. A model may have learnt that half an event means a rare zone,
        # as only SMOTE's examples have one.
        possible = np.where(is_count, neighbours.round(), neighbours).clip(low, high)
        return model.probabilities(possible)

    def named(values: Floats) -> dict[str, float]:
        return {name: round(float(value), 5) for name, value in zip(names, values, strict=True)}

    examples, zones = test
    rng = np.random.default_rng(seed)
    by_zone = {}
    overall = np.zeros(len(names), np.float32)
    for zone in np.unique(zones).tolist():
        members = examples[zones == zone]
        found = [
            explainer.explain_instance(one, probabilities, [zone], num_samples=plan.lime_samples)
            for one in rng.permutation(members)[: plan.explained_per_zone]
        ]
        weights = np.array([[w for _, w in sorted(each.local_exp[zone])] for each in found])
        sizes = np.abs(weights).mean(axis=0)
        r_squared = round(float(np.mean([each.score for each in found])), 3)
        by_zone[ZONE_NAMES[zone]] = ZoneExplanation(
            len(found), named(weights.mean(axis=0)), named(sizes), r_squared
        )
        overall += sizes * len(members) / len(zones)
    return Explanation(named(overall), by_zone)
