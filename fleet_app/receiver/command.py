"""The receiver's commands. Each imports its work only when run, as it may need an extra."""

import json
import re
from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FILE, EXISTING_FOLDER, json_option
from edge_app.errors import SafeGapError
from fleet_app.extras import require_extras
from fleet_app.receiver.terminal import show_table, store_option


@click.command()
@store_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback needs TLS.")
@click.option("--port", type=click.IntRange(0, 65535), default=8470, show_default=True)
@click.option(
    "--files",
    envvar="SAFEGAP_FILES",
    help="Where trips go: local, or s3://BUCKET[/PREFIX][?endpoint=URL]. The store remembers it.",
)
@click.option("--max-trip-mb", type=click.IntRange(1, 4000), default=1000, show_default=True)
@click.option("--tls-cert", type=EXISTING_FILE, help="The certificate chain, as PEM.")
@click.option("--tls-key", type=EXISTING_FILE, help="Its private key, as PEM.")
@click.option(
    "--tiles",
    metavar="URL",
    help="Draw maps on tiles from https://HOST/{z}/{x}/{y}.png. That host learns where you look.",
)
def serve(
    root: Path,
    host: str,
    port: int,
    files: str | None,
    max_trip_mb: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    tiles: str | None,
) -> None:
    """Receive trips and serve the dashboard, until SIGTERM or Ctrl-C."""
    _need_fleet_extra()
    from edge_app.upload.link import is_loopback
    from fleet_app.dashboard.settings import Settings
    from fleet_app.receiver.registry import Registry
    from fleet_app.receiver.server import run_server
    from fleet_app.receiver.store import Store

    settings = Settings(tiles)
    if bool(tls_cert) != bool(tls_key):
        raise click.UsageError("Give both --tls-cert and --tls-key.")
    if not tls_cert and not is_loopback(host):
        raise SafeGapError(f"tokens would reach {host} in clear; add --tls-cert and --tls-key")
    store = Store(root, Registry(root, create=True), files)
    run_server(root, store, host, port, max_trip_mb * 1_000_000, tls_cert, tls_key, settings)


@click.command("import")
@click.argument("stick", type=EXISTING_FOLDER)
@store_option
@json_option
def import_(stick: Path, root: Path, as_json: bool) -> None:
    """Take the trips off a USB stick, and leave receipts on it."""
    _need_fleet_extra()
    import msgspec

    from fleet_app.progress import bar
    from fleet_app.receiver.registry import Registry
    from fleet_app.receiver.stick_import import import_stick
    from fleet_app.receiver.store import Store

    result = import_stick(Store(root, Registry(root)), stick, lambda files: bar(files, "Taking"))
    problems = [f"{name} was not taken: {why}" for name, why in result.failed.items()]
    summary = f"Trips: {len(result.received)} received, {len(result.already_held)} already held."
    ended = [f"{unit} is de-installed, and its tokens revoked." for unit in result.deinstalled]
    click.echo(msgspec.json.encode(result) if as_json else "\n".join([*problems, *ended, summary]))
    if problems:
        raise SafeGapError(problems[0])


@click.command()
@store_option
@json_option
def ledger(root: Path, as_json: bool) -> None:
    """Show, for each unit, which trips arrived, which are missing, and which will never come."""
    from fleet_app.receiver.ledger import WITHHELD, describe_runs, read_ledger
    from fleet_app.receiver.registry import Registry

    units = read_ledger(Registry(root))
    if as_json:
        click.echo(json.dumps({"units": units}))
        return
    rare = [kind for kind in (*WITHHELD, "repeated") if any(unit[kind] for unit in units)]
    kinds, rows = ("arrived", "missing", *rare), []
    for unit in units:
        heard = unit["last_heartbeat"]["received_utc"] if unit["last_heartbeat"] else "never"
        who = " ".join(filter(None, (unit["unit"], unit["participant"])))
        rows.append((who, *(describe_runs(unit[k]) for k in kinds), unit["ended_how"] or heard))
    show_table(("Unit", *map(str.capitalize, kinds), "Last heard"), rows)


@click.command()
@store_option
@json_option
def installs(root: Path, as_json: bool) -> None:
    """Show what calibrate, doctor and handover recorded in each car. --json has every record."""
    from fleet_app.receiver.installs import read_installs
    from fleet_app.receiver.registry import Registry

    units = read_installs(Registry(root))
    if as_json:
        click.echo(json.dumps({"units": units}))
        return
    keys = ("unit", "participant", "calibration", "doctor", "handover", "consent")
    show_table([*map(str.capitalize, keys)], [[unit[k] or "none" for k in keys] for unit in units])


@click.group()
def token() -> None:
    """Add, list and revoke the units' tokens."""


@token.command()
@click.argument("unit")
@store_option
def add(unit: str, root: Path) -> None:
    """Print a new token for UNIT. It cannot be shown again."""
    from edge_app.config import UNIT_ID_PATTERN
    from fleet_app.receiver.registry import Registry

    if not re.fullmatch(UNIT_ID_PATTERN, unit):
        raise SafeGapError("that is no unit id; use 1 to 64 letters, digits, - or _")
    click.echo(Registry(root, create=True).add_token(unit))


@token.command("list")
@store_option
@json_option
def list_(root: Path, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    from fleet_app.receiver.registry import Registry

    tokens = Registry(root).tokens()
    lines = [
        f"{row['id']:>4}  {row['unit']}  added {row['added_utc']}"
        + (f", revoked {row['revoked_utc']}" if row["revoked_utc"] else "")
        for row in tokens
    ]
    click.echo(json.dumps({"tokens": tokens}) if as_json else "\n".join(lines) or "No tokens.")


@token.command()
@click.argument("unit")
@click.option("--id", "token_id", type=click.IntRange(1, 2**62), help="Only this one of them.")
@store_option
def revoke(unit: str, token_id: int | None, root: Path) -> None:
    """Revoke UNIT's tokens. A running receiver refuses them at once."""
    from fleet_app.receiver.registry import Registry

    if not (count := Registry(root).revoke(unit, token_id)):
        raise SafeGapError(f"{unit} has no such token in use; see `safegap fleet token list`")
    click.echo(f"Revoked {count} of {unit}'s tokens.")


def _need_fleet_extra() -> None:
    require_extras("the receiver", fleet=("fastapi", "uvicorn", "s3fs", "duckdb", "plotly"))
