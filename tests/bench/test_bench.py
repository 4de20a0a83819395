import json
import subprocess
import sys

import pytest

from edge_app.bench.figure import Figure
from edge_app.bench.growth import drive
from edge_app.bench.latency import Latency
from edge_app.bench.report import Figures, print_figures
from edge_app.bench.speed_age import mean_age_ms
from edge_app.cli.bench import MEASURES
from edge_app.core.outputs import Alert, Health, Segment
from edge_app.drives.files import read_drive
from edge_app.errors import SafeGapError
from edge_app.unit.trip_store import sealed_trips

MS = 1_000_000


def figures_of(safegap, *options):
    result = safegap("bench", "--json", *options)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    return json.loads(result.stdout)["figures"]


def only(*measures):
    return [word for measure in measures for word in ("--only", measure)]


def test_a_drive_is_measured_for_the_unit_the_floor_and_the_baseline(safegap):
    figures = figures_of(safegap, "--frames", "100", *only("latency", "age", "cpu", "memory"))

    by_name = {figure["name"].strip().split(" (")[0]: figure for figure in figures}
    for condition in ("Frame to pin", "disk stalled"):
        p50, p99 = by_name[f"{condition}, p50"], by_name[f"{condition}, p99"]
        assert all(0 < p50[who] <= p99[who] for who in ("safegap", "floor", "baseline"))
        assert p99["met"] is None  # Too few frames to judge by.
    for name in ("Age of the speed, mean", "CPU of a core, driving", "Memory"):
        assert min(by_name[name]["safegap"], by_name[name]["baseline"]) > 0
        assert by_name[name]["met"] is not None
    assert 5 < by_name["Trip log, an hour of probes"]["safegap"] <= 20


def test_only_the_measures_asked_for_are_run(safegap):
    asked = ("start", "help", "replay")
    figures = figures_of(safegap, "--frames", "100", *only(*asked))

    assert {figure["measure"] for figure in figures} == set(asked)
    assert all(figure["safegap"] > 0 for figure in figures)


def test_the_bench_shares_no_large_library_with_the_unit_that_it_weighs():
    code = "import sys, edge_app.bench.report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "edge_app.bench.measures" in loaded
    assert not {"numpy", "ai_edge_litert", "obd"} & set(loaded)


def test_the_long_trip_has_working_sensors_alerts_and_verdicts(tmp_path):
    list(drive(tmp_path, hours=0.03))

    (path,) = sealed_trips(tmp_path)
    trip = read_drive(path)
    assert len(list(trip.samples)) > 100 * 200
    assert any(type(each) is Alert and each.sounded for each in trip.recorded)
    assert any(type(each) is Segment and each.cnn_probability for each in trip.recorded)
    last_health = {each.source: each.ok for each in trip.recorded if type(each) is Health}
    assert last_health == dict.fromkeys(trip.start.sensors, True)


def test_a_speed_ages_from_its_request_until_the_next_one_shows():
    asked_ns, shown_ns = [0, 100 * MS, 200 * MS], [61 * MS, 161 * MS, 261 * MS]
    frames_ns = list(range(0, 400 * MS, 10 * MS))

    assert mean_age_ms(asked_ns, shown_ns, frames_ns) == 105  # From 60 to 150 ms.
    with pytest.raises(SafeGapError, match="3 speeds moved the pins 2 times"):
        mean_age_ms(asked_ns, shown_ns[:2], frames_ns)


def test_a_frame_that_moved_no_pin_gives_no_latency():
    with pytest.raises(SafeGapError, match="3 frames moved the pins 2 times"):
        Latency.between([0, 10, 20], [1, 21])


def test_each_figure_stands_beside_its_target_and_verdict(capsys):
    figures = [
        Figure("cpu", "Lean", "%", 5.0).at_most(5),
        Figure("replay", "Slow", "x", 999.0).at_least(1000),
        Figure("growth", "Brief", "MB", 0.0).at_most(1, judged=False),
    ]
    print_figures(Figures("a machine", figures))

    lines = {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    assert lines >= {
        "Lean 5.00 % <= 5 % met",
        "Slow 999 x >= 1,000 x NOT MET",
        "Brief 0.00 MB <= 1 MB unsure",
    }


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_a_whole_run_has_every_measure_and_memory_is_flat_over_twelve_hours(safegap):
    figures = figures_of(safegap, "--hours", "12")

    assert {figure["measure"] for figure in figures} == set(MEASURES)
    assert [figure["met"] for figure in figures if figure["measure"] == "growth"] == [True]
