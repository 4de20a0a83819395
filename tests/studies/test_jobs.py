import os
from functools import partial

import pytest

from edge_app.errors import SafeGapError
from fleet_app.studies.jobs import as_they_finish
from fleet_app.studies.stopping import EarlyStopping


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("fleet_app.studies.jobs.cores", lambda: 2)


@pytest.mark.parametrize("workers", [0, 2])
def test_each_outcome_keeps_its_key(workers):
    jobs = {"cube": partial(pow, 2, 3), "pid": os.getpid}

    outcomes = dict(as_they_finish(jobs, workers))

    assert outcomes["cube"] == 8
    assert (outcomes["pid"] != os.getpid()) == bool(workers)


def test_a_killed_worker_is_a_plain_error():
    with pytest.raises(SafeGapError, match="free some memory"):
        dict(as_they_finish(dict.fromkeys("ab", partial(os._exit, 1)), 2))


@pytest.mark.parametrize("gain", [{"least_gain": 0.1}, {"least_gain_share": 0.05}])
def test_a_small_gain_keeps_the_weights_but_buys_no_patience(gain):
    stopping = EarlyStopping(2, **gain)

    seen = [
        (stopping.record(epoch, loss), stopping.is_out_of_patience)
        for epoch, loss in enumerate([3, 2, 2.5, 1.95])
    ]

    assert seen == [(True, False), (True, False), (False, False), (True, True)]
