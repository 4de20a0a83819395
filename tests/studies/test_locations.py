"""The locations study, on simulated traffic with three planted styles and one planted place."""

import csv
import json
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from browser import chromium, show, watched_page
from click.testing import CliRunner
from dashboard.site import serving
from hotspots.test_map import relabelled
from measuring import measure
from report.logs import tables_of
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from edge_app.core.geometry import moved
from edge_app.errors import SafeGapError
from fleet_app.hotspots.counts import hotspots
from fleet_app.hotspots.styles import keep_styles
from fleet_app.privacy.erasure import erase
from fleet_app.privacy.retention import expire, set_retention
from fleet_app.receiver.registry import Registry
from fleet_app.studies.cluster_scores import NOISE, score_clusters
from fleet_app.studies.locations import projection
from fleet_app.studies.locations.command import locations
from fleet_app.studies.locations.experiment import QUICK, run_experiment
from fleet_app.studies.locations.features import Vehicles, feature
from fleet_app.studies.locations.fleet_passes import speed_changes
from fleet_app.studies.locations.naming import STYLES, Cluster
from fleet_app.studies.locations.places import rank_places
from fleet_app.studies.locations.reading import read_traffic
from fleet_app.studies.locations.report import near_tie
from fleet_app.studies.locations.smoothing import smooth, unbroken_runs
from fleet_app.tables.passes import cell_of, middle_of
from fleet_app.warehouse.warehouse import Warehouse

HEADER = (
    "Vehicle Number,Vehicle Type,Time (sec),Length (m),Width (m),Long Distance (m),"
    "Long Speed (m/sec),Long Acc (m/sec2),Lat Distance (m),Lat Speed (m/sec),Lat Acc (m/sec2),Flag"
)
# Speed in m/s, and the swing of acceleration along and across the road in m/s2.
PLANTED = {"safe": (4, 0.15, 0.05), "cautious": (10, 0.25, 0.08), "aggressive": (7, 1.6, 0.6)}
ORIGIN = middle_of(int(cell_of(53.0, 3.0)))
HOTSPOT_M, CORNER_M, ROUTE_M = 1000, 1750, 2750


def chennai_rows(types, seed, points=24, spread=0.06):
    """Gives the rows, and each vehicle's style."""
    random = np.random.default_rng(seed)
    styles, rows, t = (
        random.choice(STYLES, len(types), p=[0.4, 0.4, 0.2]),
        [],
        np.arange(points) / 2,
    )
    for number, (kind, style) in enumerate(zip(types, styles, strict=True), 1):
        speed, *swings = PLANTED[style] * random.lognormal(0, spread, 3)
        columns = [number, kind, number + t, 4, 2]
        for drift, swing in zip((speed, 0), swings, strict=True):
            angle = t + random.uniform(0, 7)
            wave = swing * np.sin(angle)
            columns += [drift * t - wave, drift - swing * np.cos(angle), wave]
        rows.append(np.column_stack(np.broadcast_arrays(*columns, 0)))
    return np.vstack(rows).round(4), styles


def save(path, rows, header=HEADER, separator=","):
    np.savetxt(path, rows, "%.10g", separator, header=header.replace(",", separator), comments="")
    return path


def study(*arguments):
    outcome = CliRunner().invoke(
        locations, [*map(str, arguments), "--json"], catch_exceptions=False
    )
    return json.loads(outcome.stdout)


def classified(out):
    with (out / "classified.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def chennai(tmp_path_factory):
    """Both files number their vehicles from 1. The second is a workbook with no header."""
    folder = tmp_path_factory.mktemp("chennai")
    first, styles = chennai_rows([1] * 150 + [2] * 40 + [3] * 5, 1)
    second, more = chennai_rows([2] * 20 + [1] * 30, 2)
    book = openpyxl.Workbook()
    for row in second.tolist():
        book.active.append(row)
    book.save(folder / "b.xlsx")
    paths = save(folder / "a<b>.csv", first), folder / "b.xlsx"
    out = folder / "out"
    return study(*paths, "--quick", "--out", out), out, [*styles[:-5], *more]


def test_planted_styles_are_found_and_named(chennai):
    results, out, truth = chennai
    for method in ("kmeans", "dec"):
        found = [row[f"{method}_style"] for row in classified(out)]
        assert np.mean(np.equal(found, truth)) > 0.97
        shuffled = np.random.default_rng(0).permutation(truth)
        assert abs(adjusted_rand_score(shuffled, found)) < 0.05
    unified = results["fitting"]["datasets"][-1]
    assert unified["elbow_k"] == 3
    assert unified["fits"]["dec"]["scores"]["silhouette"] > 0.4
    assert abs(results["fitting"]["shuffled"]["silhouette"]) < 0.1
    assert results["omitted"] == {"too rare: bus": 5}
    for dataset in results["fitting"]["datasets"]:
        kept = len(dataset["projection"]["components"])
        assert sum(dataset["projection"]["variance_shares"][:kept]) >= 0.9


def test_made_up_points_are_not_counted_and_do_not_set_the_scale(chennai):
    results = chennai[0]
    *_, measured, oversampled = results["fitting"]["datasets"]
    assert oversampled["made_up"] == round(180 * 34.2 / 41.8) - 60
    assert oversampled["projection"] == measured["projection"]
    counts = {name: sum(row["counts"].values()) for name, row in results["shares"]["dec"].items()}
    assert counts == {"motorcycle": 180, "car": 60}
    assert sum(cluster["vehicles"] for cluster in oversampled["fits"]["dec"]["clusters"]) == 240


def test_a_saved_model_classifies_new_vehicles(chennai, tmp_path):
    rows, truth = chennai_rows([2] * 20 + [6], 3)
    results = study(save(tmp_path / "new.csv", rows), "--model", chennai[1], "--out", tmp_path)
    assert [row["dec_style"] for row in classified(tmp_path)] == list(truth[:20])
    assert results["omitted"] == {"a class that the model has not seen": 1}


def test_classifying_does_not_replace_the_fitted_studys_results(chennai):
    out, before = chennai[1], (chennai[1] / "results.json").read_bytes()
    with pytest.raises(SafeGapError, match="holds a fitted study"):
        study(out.parent / "b.xlsx", "--model", out, "--out", out)
    assert (out / "results.json").read_bytes() == before


def test_a_near_tie_for_the_harshest_cluster_is_pointed_out():
    def clusters(*accels_mps2):
        styles = zip(STYLES, accels_mps2, strict=True)
        return [Cluster(0, style, 99, 8, accel, None, 1) for style, accel in styles]

    assert near_tie(clusters(0.3, 0.2, 0.62)) == []
    assert near_tie(clusters(0.6, 0.2, 0.62))[0].startswith("The safe cluster")


def test_a_speed_held_between_readings_is_no_harsh_change():
    time_s = np.arange(300.0)
    gentle = 3 + np.abs(time_s % 24 - 12)  # 1 m/s² up and down.
    one_hard_stop = np.where(time_s < 150, 14, 9)
    speeds = np.concatenate([gentle[::3].repeat(3), gentle, one_hard_stop])
    trip = np.arange(3).repeat(300)

    changes = speed_changes(trip, trip, np.tile(time_s, 3), speeds).reshape(3, -1)

    assert np.nanmax(np.abs(changes), axis=1).tolist() == [1, 1, 5]


def test_a_damaged_model_is_refused(chennai, tmp_path):
    saved = json.loads((chennai[1] / "model/model.json").read_text())
    saved["settings"]["projection"]["means"].pop()
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(SafeGapError, match="no whole model"):
        study(chennai[1].parent / "b.xlsx", "--model", tmp_path, "--out", tmp_path / "out")


def test_names_survive_a_flip_of_the_components_and_a_seed_repeats(tmp_path, monkeypatch):
    class Flipped(PCA):
        def fit(self, points):
            super().fit(points).components_ *= -1
            return self

    rows, truth = chennai_rows([1] * 90, 4)
    vehicles = read_traffic([save(tmp_path / "a.csv", rows)]).vehicles
    fitting, model, _ = run_experiment(vehicles, "", QUICK, 0)
    assert run_experiment(vehicles, "", QUICK, 0)[:2] == (fitting, model)
    monkeypatch.setattr(projection, "PCA", Flipped)
    flipped = run_experiment(vehicles, "", QUICK, 0)[1]
    assert np.allclose(flipped.projection.components, np.negative(model.projection.components))
    for method in ("kmeans", "dec"):
        assert list(flipped.classify(vehicles, method)) == list(truth)
        assert list(model.classify(vehicles, method)) == list(truth)


@pytest.mark.parametrize("seed", range(5))
def test_smoothing_is_a_tricube_weighted_parabola(seed):
    random = np.random.default_rng(seed)
    time_s, values = random.uniform(0.2, 1, 33).cumsum(), random.normal(size=(33, 1))
    fitted = smooth(unbroken_runs(np.arange(33) // 15, time_s), time_s, values, 7)
    for at in range(15, 30):
        offset_s = time_s[15:30] - time_s[at]
        weights = (1 - np.minimum(abs(offset_s) / np.sort(abs(offset_s))[7], 1) ** 3) ** 3
        terms = np.polyfit(offset_s, values[15:30, 0], 2, w=weights**0.5)[::-1] * [1, 1, 2]
        assert fitted[:, at, 0] == pytest.approx(terms)
    assert np.isnan(fitted[:, 30:]).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows = chennai_rows([1, 2, 6], seed)[0]
    clean = read_traffic([save(tmp_path / "clean.csv", rows)]).vehicles
    order = random.permutation(12) if seed % 2 else np.arange(12)
    header = ",".join(np.array(HEADER.upper().split(","))[order]) if seed % 2 else ""
    separator = ",;\t "[seed // 2] if not header else ",;\t;"[seed // 2]
    rows = random.permutation(np.vstack([rows, rows[:3]]))[:, order]
    path = save(tmp_path / "a.csv", rows, header, separator)
    text = path.read_text().replace(".", "," if separator == ";" else ".")
    path.write_text(f"Saidapet, 2:45 pm\n\n{text}\n\n", newline="\r\n")
    found = read_traffic([path]).vehicles
    assert list(found.classes) == ["motorcycle", "car", "auto-rickshaw"]
    assert found.features == pytest.approx(clean.features)


def test_missing_speeds_come_from_the_positions(tmp_path):
    rows = chennai_rows([1] * 9, 5)[0]
    given = read_traffic([save(tmp_path / "a.csv", rows)]).vehicles.features
    rows[:, [6, 7, 9, 10]] = np.nan
    derived = read_traffic([save(tmp_path / "a.csv", rows)]).vehicles.features
    for name in ("mean_long_speed_mps", "sd_long_accel_mps2", "sd_lat_speed_mps"):
        assert feature(derived, name) == pytest.approx(feature(given, name), rel=0.3)


def test_apolloscape_tracks_are_measured_along_their_own_direction(tmp_path):
    rows = [
        [frame, number, kind, -0.3 * speed * frame, 0.4 * speed * frame, 0, 4, 2, 1, 0]
        for frame in range(9)
        for number, (kind, speed) in enumerate([(1, 8), (3, 1), (4, 0)])
    ]
    traffic = read_traffic([save(tmp_path / "a.txt.gz", rows, "", " ")])
    assert traffic.vehicles.features[0] == pytest.approx([8, 8, 8] + [0] * 13, abs=1e-9)
    assert traffic.omitted == {"not a vehicle": 1, "standing still": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("Long Speed (m/sec)", "Long Speed (km/h)"), "convert it"),
        (lambda text: text.replace("Flag", "Flag\n,,s,m,m,m,mph,,m,,,"), "convert it"),
        (lambda text: text + "1,1,1,4,2,9,9,9,9,9,9,0\n", "another line for that time"),
        (lambda text: text + "1,9,99,4,2,9,9,9,9,9,9,0\n", "code from 1 to 6"),
        (lambda text: text + "1,1,99,4\n", "has 4 cells"),
        (lambda text: HEADER, "no numbers under"),
        (lambda text: "a,b\n1,2\n", "found no tracks"),
        (lambda text: text, "no class has 30"),
    ],
)
def test_bad_input_is_explained(tmp_path, change, message):
    path = save(tmp_path / "a.csv", chennai_rows([1] * 4, 0)[0])
    path.write_text(change(path.read_text()))
    with pytest.raises(SafeGapError, match=message):
        study(path, "--out", tmp_path / "out")


def test_vehicles_that_all_move_alike_are_refused():
    same = Vehicles(pa.table({"vehicle": range(40)}), np.full(40, "car"), np.ones((40, 16)))
    with pytest.raises(SafeGapError, match="too much alike"):
        run_experiment(same, "", QUICK, 0)


def test_scores_leave_out_noise_and_are_unknown_for_one_cluster():
    points = np.array([[0.0], [2], [10], [12], [99]])
    scores = score_clusters(points, np.array([0, 0, 1, 1, NOISE]), 0)
    assert (scores.sse, scores.dbi, scores.chi, scores.noise_points) == (4, 0.2, 50, 1)
    one = score_clusters(points, np.array([0, 0, 0, 0, NOISE]), 0)
    assert (one.silhouette, one.dbi, one.chi) == (None, None, None)


def write_drive(path, number):
    """Northward. All ease off at the corner and brake hard at home; half do at the hotspot."""
    cruise = (13, 19)[number // 2 % 2] + number / 20
    dips = {100: 4.5, CORNER_M: 1.0} | ({HOTSPOT_M: 4.5} if number % 2 else {})
    along_m, lines = 0.0, ["time_s,speed_kmh,latitude,longitude"]
    while along_m < ROUTE_M:
        speed = min(cruise, *((25 + 2 * a * abs(along_m - m)) ** 0.5 for m, a in dips.items()))
        latitude, longitude = moved(ORIGIN, 0, along_m)
        lines.append(f"{len(lines) / 2},{3.6 * speed:.0f},{latitude:.6f},{longitude:.6f}")
        along_m += speed / 2
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    Registry(root := folder / "store", create=True)
    trips = []
    for number in range(24):
        tables = tables_of(write_drive(folder / "a.csv", number))
        labels = {"trip": f"<b>trip {number}", "participant": f"P{number % 3}", "phase": "warnings"}
        trips.append(type(tables)(*(relabelled(table, labels) for table in tables)))
    Warehouse(root).add(trips)
    assert hotspots(Warehouse(root), "aggressive")[0].passes == 0
    return study(root, "--quick", "--out", folder / "out"), root, folder / "out"


def test_the_planted_place_is_the_only_hot_one_and_home_is_hidden(fleet):
    results, root, out = fleet
    [place] = results["places"]["ranking"]
    assert place["cell"] == cell_of(*moved(ORIGIN, 0, HOTSPOT_M))
    assert (place["aggressive"], place["passes"], place["is_hot"]) == (12, 24, True)
    latitudes = [float(row["latitude"]) for row in classified(out)]
    assert min(latitudes) > moved(ORIGIN, 0, 300)[0]
    assert max(latitudes) < moved(ORIGIN, 0, ROUTE_M - 300)[0]
    [on_map] = hotspots(Warehouse(root), "aggressive")[0].places
    assert (on_map.cell, on_map.hits, on_map.passes) == (place["cell"], 12, 24)


def test_shuffled_passes_make_no_place_hot(fleet):
    passes = read_traffic([fleet[1]]).vehicles
    styles = [
        "aggressive" if row["aggressive"] == "true" else "safe" for row in classified(fleet[2])
    ]
    assert rank_places(passes, np.array(styles), 0).hot_squares == 1
    assert rank_places(passes, np.random.default_rng(0).permutation(styles), 0).hot_squares == 0


def test_a_stretch_keeps_only_its_passes_and_a_straight_road_has_no_sideways_motion(fleet):
    corners = (*moved(ORIGIN, 100, HOTSPOT_M + 125), *moved(ORIGIN, -100, HOTSPOT_M - 125))
    passes = read_traffic([fleet[1]], lateral=True, stretch=corners).vehicles
    assert Counter(passes.names["cell"].to_pylist()) == {
        fleet[0]["places"]["ranking"][0]["cell"]: 24
    }
    assert feature(passes.features, "max_lat_speed_mps") == pytest.approx(0, abs=0.1)


def test_the_reports_and_the_map_layer_open(chennai, fleet):
    with (
        chromium() as browser,
        serving(fleet[1]) as site,
        watched_page(browser, origins=[site.url]) as page,
    ):
        for out in (chennai[1], fleet[2]):
            show(page, (out / "report.html").as_uri())
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        site.log_in(page)
        show(page, f"{site.url}/map?kind=aggressive")
        assert "1 hot square" in page.inner_text("#finding")
        page.locator("#places a").first.click()
        assert page.locator("#trips tr").count() == 1 + 12


def test_erasure_takes_a_person_off_the_layer_even_during_a_study(fleet, tmp_path):
    warehouse = Warehouse(shutil.copytree(fleet[1], tmp_path / "store"))
    before = warehouse.arrow("SELECT trip, time_s, true AS aggressive FROM passes")
    erase(warehouse, "P1")
    [place] = hotspots(warehouse, "aggressive")[0].places
    assert (place.hits, place.passes) == (8, 16)
    keep_styles(warehouse, before, quick=True)
    stored = b"".join(path.read_bytes() for path in warehouse.root.glob("registry.sqlite*"))
    assert b"trip 21" in stored
    assert b"trip 22" not in stored
    with pytest.raises(SafeGapError, match="erasure would miss it"):
        study(warehouse.root, "--out", warehouse.root / "out")


def test_retention_empties_the_layer(fleet, tmp_path):
    warehouse = Warehouse(shutil.copytree(fleet[1], tmp_path / "store"))
    assert len(warehouse.registry.query("SELECT * FROM pass_styles")) == 24
    later = datetime.now(UTC) + timedelta(40)
    set_retention(warehouse.registry, 30, later)
    assert expire(warehouse, later) == 24
    assert warehouse.registry.query("SELECT * FROM pass_styles") == []


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_the_papers_size(tmp_path):
    mix = np.array([50.6, 29.1, 3.9, 1, 1, 14.5])
    types = np.random.default_rng(0).choice(np.arange(1, 7), 16_512, p=mix / mix.sum())
    truth = []
    for half in (0, 1):
        rows, styles = chennai_rows(types[half::2], half, points=84, spread=0.2)
        save(tmp_path / f"{half}.csv", rows)
        truth += list(styles[np.isin(types[half::2], (1, 2, 6))])
    out = tmp_path / "out"
    run = measure("study", "locations", *sorted(tmp_path.glob("*.csv")), "--out", out)
    right = np.mean(np.equal([row["dec_style"] for row in classified(out)], truth))
    print(f"{run}, {right:.1%} right")
    assert "Clustering 7 of 7" in run.stderr
    assert run.peak_bytes < 8e9
    assert right > 0.9
