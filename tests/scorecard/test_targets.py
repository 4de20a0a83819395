import json

import pytest
from msgspec.structs import asdict

from edge_app.core.settings import Settings, ThreatWeights
from fleet_app.scorecard.drives import read_index
from fleet_app.scorecard.fitting import collect, fit, fit_folds, fold_of


@pytest.mark.timeout(900)
def test_both_targets_are_met_cross_validated_and_the_shipped_weights_are_the_fit(
    safegap, shared_data, tmp_path
):
    result = safegap("scorecard", shared_data / "drives", "--out", tmp_path, "--json")

    results = json.loads(result.stdout)
    assert any("Cross-validated" in note for note in results["notes"])
    assert list(results["views"]["recorded"]["targets_met"].values()) == [True, True]
    assert results["fitted"] == pytest.approx(asdict(ThreatWeights()), abs=0.05)


def test_a_folds_fit_owes_nothing_to_its_own_groups_or_to_i24(shared_data):
    entries = read_index(shared_data / "drives")
    chosen = [e for e in entries if e.hardest_brake_s] + [e for e in entries if e.dataset == "i24"][
        :3
    ]
    moments = [collect(entry, Settings()) for entry in chosen]

    others = [m for m in moments if fold_of(m.entry) != 0 and m.entry.dataset != "i24"]

    assert fit_folds(moments)[0] == fit(others) != fit(moments)
