"""The dashboard's page of trial results."""

from fastapi import APIRouter, Request, Response

from fleet_app.dashboard.context import Site, page
from fleet_app.tables.rates import MEASURES
from fleet_app.trial.paired import LEAST_DRIVERS
from fleet_app.trial.result_charts import drivers_chart, effects_chart
from fleet_app.trial.results import percent, span, trial_results
from fleet_app.trial.totals import by_driver_and_phase

router = APIRouter()


@router.get("/results")
def results_page(request: Request, site: Site, measure: str = "") -> Response:
    totals = site.cached("trial totals", lambda: by_driver_and_phase(site.warehouse))
    results = trial_results(totals)
    chosen = next((known for known in MEASURES if known.amount == measure), MEASURES[0])
    return page(
        request,
        "fleet_app.trial",
        "results.html",
        results=results,
        effects_chart=effects_chart(results.effects),
        drivers_chart=drivers_chart(totals, chosen),
        measures=MEASURES,
        chosen=chosen,
        least_drivers=LEAST_DRIVERS,
        percent=percent,
        span=span,
    )
