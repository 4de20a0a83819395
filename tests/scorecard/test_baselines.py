import numpy as np
import pytest

from edge_app.core.samples import Gap, Speed, Start
from edge_app.drives.files import read_drive
from fleet_app.scorecard.baselines.alerts import alerts_s, baseline_alerts_s
from fleet_app.scorecard.baselines.rules import RULES
from fleet_app.scorecard.baselines.tracker import Frames, track
from fleet_app.scorecard.drives import distance_km, read_index
from fleet_app.scorecard.measures import Scored, calm_until_s, measure

FIXED = "Fixed TTC 2.2 s"
# The gap at the warning in NHTSA's three tests, worked out apart from this code for a perfect
# sensor and a step of 0.3 g. Those for TTC with acceleration solve d = 2.5 c + 3.125 b.
REFERENCE_GAPS_M = {
    FIXED: (44.2, 18.2, 24.6),
    "TTC 2.5 s with acceleration": (50.3, 24.0, 27.9),
    "Honda": (50.3, 21.6, 30.7),
    "Mazda": (52.7, 27.1, 42.3),
    "NHTSA 1998": (59.5, 24.8, 27.2),
    "JHU-APL": (73.6, 27.7, 33.4),
    "CAMP": (90.3, 29.3, 44.7),
}
NHTSA_TESTS = ((150, 0, 0), (30, 72.4 / 3.6, 0.3 * 9.81), (100, 32.2 / 3.6, 0))


def frames(gap_m, own_mps, lead_mps, own_mps2=0.0, lead_mps2=0.0, step_s=0.1):
    columns = np.broadcast_arrays(np.atleast_1d(gap_m), own_mps, own_mps2, lead_mps, lead_mps2)
    number = np.arange(len(columns[0]), dtype=float)
    return Frames(number, number * step_s, *(column.astype(float) for column in columns))


def drive(gap_at, speed_kmh=72, seconds=6, hz=10):
    for step in range(seconds * hz):
        t_ns = step * 10**9 // hz
        if speed_kmh is not None:
            yield Speed(t_ns, "file", speed_kmh)
        yield Gap(t_ns, "file", gap_at(step / hz))


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("test", range(3))
def test_each_algorithm_warns_at_its_reference_gap(name, test):
    start_m, lead_mps, braking_mps2 = NHTSA_TESTS[test]
    time_s = np.arange(0, 6.8 if braking_mps2 else 9, 0.01)
    own_mps = 72.4 / 3.6
    gap_m = start_m - (own_mps - lead_mps) * time_s - braking_mps2 * time_s**2 / 2
    perfect = frames(gap_m, own_mps, lead_mps - braking_mps2 * time_s, 0, -braking_mps2)

    assert gap_m[RULES[name](perfect)][0] == pytest.approx(REFERENCE_GAPS_M[name][test], abs=0.15)


@pytest.mark.parametrize("name", RULES)
def test_no_algorithm_warns_in_steady_following(name):
    assert not RULES[name](frames(30, 25, 25)).any()


def test_the_closed_form_projection_agrees_with_stepping_both_cars():
    rng = np.random.default_rng(1)
    gap_m, own_mps, lead_mps, own_mps2, lead_mps2 = rng.uniform(
        (3, 12, 0, -4, -9), (70, 35, 35, 2, 0), (400, 5)
    ).T
    warns = RULES["JHU-APL"](frames(gap_m, own_mps, lead_mps, own_mps2, lead_mps2))
    margin_m, least_m = 2 + 0.1 * own_mps, gap_m
    for time_s in np.arange(0, 10, 0.002):
        reacting = time_s < np.where(own_mps2 < -1, 0.5, 1.6)
        own_mps = np.maximum(0, own_mps + 0.002 * np.where(reacting, own_mps2, -0.55 * 9.81))
        lead_mps = np.maximum(0, lead_mps + 0.002 * lead_mps2)
        gap_m = gap_m + 0.002 * (lead_mps - own_mps)
        least_m = np.minimum(least_m, gap_m)

    clear_cut = abs(least_m - margin_m) > 0.2
    assert 100 < warns.sum() < 300
    assert (warns == (least_m < margin_m))[clear_cut].all()


def test_jhu_apl_arms_at_one_speed_and_disarms_at_a_lower_one():
    speeds_mps = np.array([10, 11.5, 10, 9, 10])

    assert RULES["JHU-APL"](frames(10, speeds_mps, 0)).tolist() == [False, True, True, False, False]


def test_an_alert_needs_two_frames_running_and_then_holds_off_for_five_seconds():
    holds = np.zeros(100, dtype=bool)
    holds[[2, 4]] = holds[8:] = True

    assert alerts_s(frames(np.ones(100), 20, 0, step_s=0.125), holds) == [1.125, 6.125, 11.125]


@pytest.mark.parametrize(("speed_kmh", "warns"), [(14, False), (16, True), (None, False)])
def test_alerts_need_a_known_speed_above_15_kmh(speed_kmh, warns):
    samples = drive(lambda time_s: 25 - 4 * time_s, speed_kmh)

    assert bool(baseline_alerts_s(Start(0), samples)[FIXED]) == warns


@pytest.mark.parametrize("hz", [10, 100])
def test_the_tracker_finds_a_braking_lead_at_any_sensor_rate(hz):
    tracked = track(0, drive(lambda time_s: 40 - 1.5 * time_s**2, seconds=4, hz=hz))

    assert tracked.time_s[-1] == pytest.approx(3.9)
    assert tracked.lead_mps[-1] == pytest.approx(20 - 3 * 3.9, abs=0.1)
    assert tracked.lead_mps2[-1] == pytest.approx(-3, abs=0.1)


@pytest.mark.parametrize(
    "gap_at",
    [lambda t: 4 if t == 3 else 40, lambda t: 40 if t < 3 else 25],
    ids=["ghost", "target change"],
)
def test_a_jump_in_the_gap_is_not_taken_for_closing(gap_at):
    assert not any(baseline_alerts_s(Start(0), drive(gap_at)).values())


def test_a_short_drop_out_does_not_delay_the_warning():
    def gap_at(time_s):
        return None if 2.65 < time_s < 2.95 else 101 - 20 * time_s

    assert baseline_alerts_s(Start(0), drive(gap_at, seconds=5))[FIXED] == [3.0]


def test_the_baselines_come_near_the_figures_that_the_targets_were_set_from(shared_data):
    references = {
        FIXED: (50, 4.1, 149),
        "JHU-APL": (56, 11.6, 198),
        "TTC 2.5 s with acceleration": (74, 13.8, 198),
        "NHTSA 1998": (77, 23.1, 231),
        "Honda": (77, 48.8, 264),
        "Mazda": (86, 135, 408),
    }
    scored = []
    for entry in read_index(shared_data / "drives"):
        samples = list(read_drive(entry.path).samples)
        calm_km = distance_km(0, samples, calm_until_s(entry))
        scored.append(Scored(entry, calm_km, 0, baseline_alerts_s(Start(0), samples), {}))

    for name, (caught, ordinary, lead_up) in references.items():
        measures = measure(scored, name)
        assert measures.caught_percent.exposure == 133
        assert measures.caught_percent.value == pytest.approx(caught, abs=4), name
        # Less nuisance makes a harder rival, so that side has more room.
        assert 0.6 < measures.ordinary_per_100_km.value / ordinary < 1.1, name
        assert 0.8 < measures.lead_up_per_100_km.value / lead_up < 1.1, name
