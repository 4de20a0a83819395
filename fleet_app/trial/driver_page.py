"""The page behind a driver's private link. The link's secret alone says whose page it is."""

from datetime import UTC, datetime

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from fleet_app.dashboard.context import Site
from fleet_app.pages.render import render
from fleet_app.receiver.placements import read_placements
from fleet_app.trial.feedback import RECENT_WEEKS, feedback_of
from fleet_app.trial.game import GAME_PHASE, goals_and_badges
from fleet_app.trial.leaderboard import LEAST_PLAYERS, alias_key, leaderboard
from fleet_app.trial.links import link_owner
from fleet_app.trial.phases import NO_TRIAL, present_stages
from fleet_app.trial.scores import TOPICS
from fleet_app.trial.totals import by_day_and_phase, by_driver_and_phase

router = APIRouter()


@router.get("/d/{secret:path}")
def driver_page(secret: str, site: Site) -> HTMLResponse:
    participant = link_owner(site.registry, secret.rstrip("/"))
    if participant is None:
        note = "It may be incomplete, or have been replaced. Ask the trial's team for a new one."
        return _respond("driver_note.html", 404, heading="This link does not work", note=note)
    totals = site.cached("trial totals", lambda: by_driver_and_phase(site.warehouse))
    stages = present_stages(read_placements(site.registry), totals, datetime.now(UTC))
    phase = stages.get(participant, NO_TRIAL).phase
    if phase not in ("feedback", GAME_PHASE):
        # The same words for everyone, and no promise of scores: either could change the driving.
        note = "Your link works, and there is nothing to show here now. Please drive as usual."
        return _respond("driver_note.html", heading="Thank you for taking part", note=note)
    days = by_day_and_phase(site.warehouse, participant)
    goals, badges = goals_and_badges(days) if phase == GAME_PHASE else ([], [])
    board = None
    if phase == GAME_PHASE:
        board = leaderboard(totals, stages, participant, alias_key(site.registry))
    return _respond(
        "driver.html",
        feedback=feedback_of(days),
        topics=TOPICS,
        recent_weeks=RECENT_WEEKS,
        goals=goals,
        badges=badges,
        board=board,
        least_players=LEAST_PLAYERS,
    )


def _respond(template: str, status: int = 200, **values: object) -> HTMLResponse:
    """One response with no script, link or form, so that its address has no way out."""
    html = render("fleet_app.trial", template, standalone=True, **values)
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})
