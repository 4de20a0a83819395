"""What a reader must know before quoting a figure."""

from fleet_app.studies.harsh_events.paper import DISTANCE, RATES, SHORTEST_TRIP_KM, TITLES
from fleet_app.studies.harsh_events.predictors import TOO_GOOD
from fleet_app.studies.harsh_events.results import SPLIT_NAMES, Plan, Target
from fleet_app.studies.harsh_events.trips import Trips
from fleet_app.training.credits import NEAR_CRASHES

FEW_TRIPS = 30


def about_trips(given: int, trips: Trips, plan: Plan) -> list[str]:
    notices = []
    if plan.quick:
        notices.append("A quick run, with few trees and epochs. Do not quote its models' scores.")
    for name in sorted(NEAR_CRASHES & {source.name.lower() for source in trips.sources}):
        notices.append(
            f"Each {name} trip is a clip around a crash or near-crash, so rates and thresholds are "
            "far above those of ordinary driving. Do not flag a fleet by them."
        )
    if dropped := given - len(trips):
        notices.append(f"Trips left out, as not known to reach {plan.min_km:g} km: {dropped:,}.")
    if apart := int(trips.evaluation_only.sum()):
        notices.append(f"Trips of the i24 set, scored apart and never fitted to: {apart:,}.")
    own = trips.only(~trips.evaluation_only)
    for rate in RATES.values():
        if unknown := len(own) - int((own.column(rate) >= 0).sum()):
            notices.append(f"Trips with no {rate}, and so no such label: {unknown:,}.")
    if short := int((own.column(DISTANCE) < SHORTEST_TRIP_KM).sum()):
        notices.append(
            f"Trips shorter than the paper's shortest: {short:,}. One event gives them a huge "
            f"rate, which raises the thresholds; --min-km {SHORTEST_TRIP_KM} leaves them out."
        )
    return notices


def about_target(name: str, target: Target) -> list[str]:
    notices = [f"no threshold, as {target.not_run}"] if target.not_run else []
    if target.clusters and (count := target.clusters.dangerous_trips) < FEW_TRIPS:
        notices.append(f"the dangerous cluster, of {count}, is too small for a sound threshold")
    notices += [f"{found}; check how that column was made" for found in target.give_aways]
    for trial in target.trials:
        split, test = SPLIT_NAMES[trial.split], trial.parts["test"]
        if trial.not_run:
            notices.append(f"no models on the {split}, as {trial.not_run}")
        elif min(test.dangerous_trips, test.trips - test.dangerous_trips) < FEW_TRIPS:
            notices.append(
                f"the {split} tests on {test.trips:,} trips, {test.dangerous_trips:,} of them "
                "dangerous: too few to conclude anything about the models"
            )
        elif not target.give_aways and any(
            (fit.test.auc or 0) >= TOO_GOOD for fit in trial.models.values()
        ):
            notices.append(f"the {split} scores almost perfectly; check the predictors' origin")
    return [f"{TITLES[name]}: {notice}." for notice in notices]
