"""The demo's store, and its server."""

import webbrowser
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import click

from edge_app.errors import SafeGapError
from edge_app.wording import counted
from fleet_app.dashboard.access import login_link_path
from fleet_app.progress import say
from fleet_app.receiver.placements import read_placements
from fleet_app.receiver.registry import REGISTRY_NAME, SIMULATED, Registry
from fleet_app.receiver.server import run_server
from fleet_app.receiver.store import Store
from fleet_app.simulation.fill import fill_fleet
from fleet_app.trial.links import link_path

TRIPS_EACH, EFFECT = 28, 0.3
MAX_TRIP_BYTES = 100_000_000


def fill_demo(root: Path, drivers: int) -> None:
    """Beside its folder first, so that a fill that is cut short is never taken for a whole one."""
    say(f"Simulating a fleet of {drivers}, which tailgates {EFFECT:.0%} less after the baseline.")
    root = root.resolve()
    root.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".filling-", dir=root.parent) as folder:
        fill_fleet(Path(folder), drivers, TRIPS_EACH, EFFECT, lifelike=True)
        root.mkdir(mode=0o700, exist_ok=True)
        for path in sorted(Path(folder).iterdir(), key=lambda path: path.name == REGISTRY_NAME):
            path.rename(root / path.name)


def check_earlier_demo(root: Path, drivers: int | None) -> None:
    registry = Registry(root) if (root / REGISTRY_NAME).exists() else None
    made = registry.setting(SIMULATED) if registry else None
    if not registry or not made:
        raise SafeGapError(f"{root} holds other data than a demo's; give --store a new folder")
    units = registry.query("SELECT seq FROM sqlite_sequence WHERE name = 'placements'")[0]["seq"]
    if drivers not in (None, units):
        raise SafeGapError(f"{root} holds a demo of {units}, not {drivers}; use a new --store")
    say(f"Using the simulated fleet in {root}. Delete that folder for a new one.")
    if days := (datetime.now(UTC) - datetime.fromisoformat(made)).days:
        say(f"Its units have been silent since it was made, {counted(days, 'day')} ago.")


def serve_demo(root: Path, port: int, opens_browser: bool) -> None:
    registry = Registry(root)

    def announce(url: str) -> None:
        login_url = url + login_link_path(root)
        click.echo(f"The store, all of it simulated: {root}")
        if opens_browser:  # With a link of its own, so that the printed one stays unused.
            # A text browser would hold this thread, and the server is not answering yet.
            Thread(target=webbrowser.open, args=(url + login_link_path(root),), daemon=True).start()
        click.echo(f"Dashboard (this link logs in once): {login_url}")
        for placed in read_placements(registry)[:1]:
            path = link_path(registry, placed.participant)
            click.echo(f"Driver {placed.participant}'s own page: {url}{path}")
        click.echo("Ctrl-C ends the demo.")

    store = Store(root, registry)
    run_server(root, store, "127.0.0.1", port, MAX_TRIP_BYTES, on_listening=announce)
