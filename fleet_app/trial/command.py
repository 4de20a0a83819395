"""`safegap fleet results` and `safegap fleet links`."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import click

from edge_app.cli.options import json_option
from edge_app.errors import SafeGapError
from fleet_app.extras import require_extras
from fleet_app.receiver.terminal import show_table, store_option
from fleet_app.tables.participant import participant_name


@click.command()
@store_option
@json_option
def results(root: Path, as_json: bool) -> None:
    """Compare each phase of the trial with the baseline, driver by driver."""
    require_extras("fleet results", fleet=("duckdb", "pyarrow", "scipy"))
    import msgspec

    from fleet_app.pages.render import number
    from fleet_app.trial.results import percent, span, trial_results
    from fleet_app.trial.totals import by_driver_and_phase
    from fleet_app.warehouse.warehouse import Warehouse

    warehouse = Warehouse(root)
    found = trial_results(by_driver_and_phase(warehouse))
    if waiting := warehouse.waiting():
        click.echo(f"Trips not yet counted: {waiting}; run safegap fleet ingest", err=True)
    if as_json:
        click.echo(msgspec.json.encode(found))
        return
    click.echo(found.summary)
    for label in dict.fromkeys(effect.label for effect in found.effects):
        click.secho(f"\n{label} per 100 km", bold=True)
        rows = [
            (
                e.phase,
                f"{number(e.baseline_per_100km, 1)} -> {number(e.phase_per_100km, 1)}",
                f"{percent(e.change_percent)} ({span(e.interval)})",
                f"{e.drivers}, {number(e.baseline_km + e.phase_km)}",
                e.verdict,
            )
            if e.drivers
            else (e.phase, "", "", "", e.verdict)
            for e in found.effects
            if e.label == label
        ]
        show_table(("Phase", "Rate", "Change (95%)", "Drivers, km", "Verdict"), rows)
    notes = list(found.caveats) if found.effects else []
    if found.comparisons > 1:
        wider = "so it rests on a wider interval than is shown here; --json has both"
        notes.insert(0, f"A verdict allows for all {found.comparisons} comparisons, {wider}.")
    if found.trips_outside_trial:
        notes.append(f"Left out, as driven in no phase: {found.trips_outside_trial} of the trips.")
    for note in notes:
        click.echo("\n" + click.wrap_text(note))


@click.command()
@click.argument("participants", metavar="[PARTICIPANT]...", nargs=-1, type=participant_name)
@store_option
@click.option(
    "--url",
    default="http://127.0.0.1:8470",
    show_default=True,
    help="The dashboard, as the drivers' phones will reach it.",
)
@click.option("--renew", is_flag=True, help="End the named participants' links, and make new ones.")
@json_option
def links(participants: tuple[str, ...], root: Path, url: str, renew: bool, as_json: bool) -> None:
    """Show the private link of each participant, or of those named."""
    require_extras("fleet links", fleet=("duckdb", "pyarrow"))
    from fleet_app.receiver.registry import Registry
    from fleet_app.tables.derive import UNNAMED
    from fleet_app.trial.links import link_path
    from fleet_app.warehouse.warehouse import Warehouse

    base = _checked_base(url)
    if renew and not participants:
        raise SafeGapError("--renew ends links that drivers hold; name whose links to renew")
    registry, sql = Registry(root), "SELECT DISTINCT participant FROM"
    rows = registry.query(f"{sql} placements") + Warehouse(root).query(f"{sql} trips")
    known = {row["participant"] for row in rows} - {None, UNNAMED}  # That one pools strangers.
    for name in participants:
        if name not in known:
            raise SafeGapError(f"there is no participant {name!r}; safegap fleet links lists all")
    names = dict.fromkeys(participants) or sorted(known)
    made = [{"participant": name, "url": base + link_path(registry, name, renew)} for name in names]
    if as_json:
        click.echo(json.dumps({"links": made}))
        return
    # No table, which would fold a long link so that it could not be copied.
    for link in made:
        name = link["participant"]
        click.echo(f"{link['url']}  {name if name.isprintable() else repr(name)}")
    if not made:
        click.echo("No participants yet. safegap fleet roster adds them.")


def _checked_base(url: str) -> str:
    from edge_app.upload.link import is_loopback

    unfit = SafeGapError(f"--url {url!r} is not a server's address; give https://HOST[:PORT]")
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise unfit from None
    if parts.scheme not in ("http", "https") or not host or parts.query or parts.fragment:
        raise unfit
    if parts.scheme == "http" and not is_loopback(host):
        raise SafeGapError(f"the links would reach {host} in clear; give an https:// address")
    return parts.geturl().rstrip("/")
