"""`safegap fleet`: a command's module is imported only when it is asked for."""

import click

from fleet_app.lazy_group import LazyGroup

COMMANDS = {
    "demo": "simulation.command:demo",
    "roster": "roster.command:roster",
    "bundle": "bundle.command:bundle",
    "serve": "receiver.command:serve",
    "password": "dashboard.command:password",
    "import": "receiver.command:import_",
    "ledger": "receiver.command:ledger",
    "installs": "receiver.command:installs",
    "schedule": "roster.command:schedule",
    "history": "roster.command:history",
    "release": "roster.command:release",
    "token": "receiver.command:token",
    "ingest": "warehouse.command:ingest",
    "query": "warehouse.command:query",
    "what-if": "warehouse.command:what_if",
    "results": "trial.command:results",
    "links": "trial.command:links",
    "export": "privacy.command:export",
    "erase": "privacy.command:erase",
    "retention": "privacy.command:retention",
}


@click.group(cls=LazyGroup, places=COMMANDS)
def fleet() -> None:
    """Run a trial: make the units' kit, receive their trips, and study them."""
