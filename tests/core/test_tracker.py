from math import inf
from random import Random

import pytest

from edge_app.core.alerts.kinematics import time_to_collision_s
from edge_app.core.alerts.tracker import Tracker
from edge_app.core.samples import Gap
from edge_app.core.units import to_ns


def follow(gap_m, seconds, rate_hz):
    tracker, noise = Tracker(0), Random(0)
    for step in range(round(seconds * rate_hz) + 1):
        if (gap := gap_m(step / rate_hz)) is not None:
            reading = Gap(to_ns(step / rate_hz), "file", noise.gauss(gap, 0.03))
            tracker.update(reading, reading.gap_m, 20.0)
    return tracker.lead(to_ns(seconds))


@pytest.mark.parametrize("rate_hz", [10, 100])
def test_it_finds_closing_speed_and_the_leads_braking(rate_hz):
    lead = follow(lambda t: 40 - 1.5 * max(0, t - 2) ** 2, 4, rate_hz)

    assert lead.gap_m == pytest.approx(34, abs=0.15)
    assert lead.rate_mps == pytest.approx(-6, abs=0.4)
    assert lead.accel_mps2 == pytest.approx(-3, abs=0.6)


@pytest.mark.parametrize("rate_hz", [10, 100])
@pytest.mark.parametrize("glitch_m", [4.0, None])
def test_a_ghost_or_a_drop_out_leaves_the_track_alone(rate_hz, glitch_m):
    lead = follow(lambda t: glitch_m if 2 <= t < 2.15 else 30, 2.2, rate_hz)

    assert lead.born_ns == 0
    assert lead.rate_mps == pytest.approx(0, abs=0.3)


@pytest.mark.parametrize("rate_hz", [10, 100])
def test_a_cut_in_is_a_new_target_and_not_a_closing_speed(rate_hz):
    lead = follow(lambda t: 30 if t < 2 else 12, 2.6, rate_hz)

    assert (lead.gap_m, lead.rate_mps) == pytest.approx((12, 0), abs=0.4)


def test_a_target_that_has_gone_is_forgotten():
    assert follow(lambda t: 30 if t < 2 else None, 2.6, 10) is None


@pytest.mark.parametrize(
    ("gap_m", "closing_mps", "closing_mps2", "own_mps", "ttc_s"),
    [
        (44.2, 20.1, 0, 20.1, 2.2),
        (23.4, 6.18, 2.94, 20.1, 2.41),  # NHTSA's braking lead at its pass mark.
        (20, 8, 8, 10, 2.025),  # The lead stops after 0.25 m.
        (20, 5, -3, 20, inf),  # We are braking hard enough.
        (20, -1, 0, 20, inf),
    ],
)
def test_time_to_collision(gap_m, closing_mps, closing_mps2, own_mps, ttc_s):
    found_s = time_to_collision_s(gap_m, closing_mps, closing_mps2, own_mps)

    assert found_s == pytest.approx(ttc_s, abs=0.01)
