"""`safegap fleet`: a command's module is imported only when it is asked for."""

from pkgutil import resolve_name

import click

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


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = resolve_name(f"fleet_app.{COMMANDS[cmd_name]}")
        return command


@click.group(cls=Commands)
def fleet() -> None:
    """Run a trial: make the units' kit, receive their trips, and study them."""
