"""report.html, and the summary for the terminal."""

from pathlib import Path

from fleet_app.studies.classified import CLASSIFIED_FILE
from fleet_app.studies.cluster_scores import SILHOUETTE_SAMPLE
from fleet_app.studies.inputs import SIMULATED_STORE
from fleet_app.studies.locations import plots
from fleet_app.studies.locations.experiment import Clustered
from fleet_app.studies.locations.features import FEATURES, Vehicles
from fleet_app.studies.locations.naming import STYLES, Cluster
from fleet_app.studies.locations.results import CHOSEN, METHODS, Results
from fleet_app.studies.page import percent, write_page
from fleet_app.studies.results import REPORT_FILE
from fleet_app.tables.ends import HIDDEN_END_M
from fleet_app.tables.passes import CELL_M

FAIR_SILHOUETTE = 0.25
FEW_VEHICLES = 300
CLOSE_SHARE = 0.85  # Of the harshest cluster's acceleration.
# Silhouette, DBI and CHI of the paper's combined data, by whether it was oversampled.
PAPER_SCORES = {
    (False, "kmeans"): "0.229, 1.50, 532",
    (True, "kmeans"): "0.22, 1.37, 850",
    (False, "dec"): "0.34, 1.65, not given",
    (True, "dec"): "0.30, 1.20, 880",
}


def write_report(results: Results, vehicles: Vehicles, plotted: list[Clustered], out: Path) -> None:
    write_page(
        "locations.html",
        out,
        results=results,
        vehicles=vehicles,
        sets=list(zip(results.fitting.datasets if results.fitting else [], plotted, strict=True)),
        cautions=cautions(results),
        plots=plots,
        methods=METHODS,
        chosen=CHOSEN,
        styles=STYLES,
        features=FEATURES,
        paper=PAPER_SCORES,
        silhouette_sample=SILHOUETTE_SAMPLE,
        cell_m=round(CELL_M),
        hidden_end_m=round(HIDDEN_END_M),
    )


def cautions(results: Results) -> list[str]:
    found = ["A quick fit, with short training: do not quote its figures."] * results.quick
    if any(source.name == SIMULATED_STORE for source in results.sources):
        found.append("The fleet is simulated.")
    if results.fitting:
        silhouette = results.fitting.datasets[-1].fits[CHOSEN].scores.silhouette
        if silhouette is None or silhouette < FAIR_SILHOUETTE:
            found.append(
                f"The silhouette is under {FAIR_SILHOUETTE}: the three styles are cuts through "
                "one cloud, not separate groups."
            )
        found += near_tie(results.fitting.datasets[-1].fits[CHOSEN].clusters)
        if results.vehicles < FEW_VEHICLES:
            found.append(f"A sample of {results.vehicles} is too small to conclude much.")
        found += [f"Not run for {reason}." for reason in results.fitting.not_run]
    return found


def near_tie(clusters: list[Cluster]) -> list[str]:
    named = sorted((c for c in clusters if c.style), key=lambda c: -c.harshness_mps2)
    if len(named) < 2 or named[1].harshness_mps2 < CLOSE_SHARE * named[0].harshness_mps2:
        return []
    first, second = named[:2]
    return [
        f"The {second.style} cluster accelerates almost as much as the aggressive one "
        f"({second.harshness_mps2:.2f} against {first.harshness_mps2:.2f} m/s²): "
        "another fit could swap their names."
    ]


def summary(results: Results, out: Path, is_on_map: bool) -> str:
    unit = "passes" if results.places else "vehicles"
    lines = [f"{METHODS[CHOSEN] + ', %':<18}{unit:>9}" + "".join(f"{s:>12}" for s in STYLES)]
    for name, row in results.shares[CHOSEN].items():
        shares = "".join(f"{percent(row.shares[style]):>12}" for style in STYLES)
        lines.append(f"{name:<18}{row.vehicles:>9,}{shares}")
    lines += [f"Left out, {why}: {count:,}" for why, count in results.omitted.items()]
    if places := results.places:
        lines.append(f"Hot squares: {places.hot_squares:,} of {places.squares:,}")
        lines += [
            f"{number:>3}  {p.latitude:.4f}, {p.longitude:.4f}  {p.aggressive:,} of {p.passes:,} "
            f"passes aggressive{'' if p.is_hot else ' (could be chance)'}"
            for number, p in enumerate(places.ranking[:5], 1)
        ]
    lines += [*cautions(results), f"Wrote {out / REPORT_FILE} and {out / CLASSIFIED_FILE}"]
    return "\n".join(lines + ["Dashboard: /map?kind=aggressive"] * is_on_map)
