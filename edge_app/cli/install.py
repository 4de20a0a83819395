"""`safegap install`."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_app.cli.options import config_option, json_option
from edge_app.errors import SafeGapError

if TYPE_CHECKING:
    from edge_app.field.install.apply import Outcome

RESOLVED_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.option(
    "--kit", type=RESOLVED_FOLDER, help="What `safegap fleet roster` and `fleet bundle` made."
)
@click.option("--unit", metavar="ID", help="Which of the kit's units this is.")
@config_option("A config, with its token beside it. Default: the installed one.")
@click.option(
    "--edit", is_flag=True, help="Edit a copy of the config first. A mistake changes nothing."
)
@click.option(
    "--root", type=RESOLVED_FOLDER, default="/", help="Set up the card that is mounted here."
)
@click.option("--pi", "board", type=click.Choice([4, 5]), help="The board that a card is for.")
@click.option("--os", "os_name", type=click.Choice(["bookworm", "trixie"]), help="A card's system.")
@click.option("--set-aside", is_flag=True, help="Move another participant's unsent trips aside.")
@click.option("--reboot/--no-reboot", default=None, help="If one is needed. Default: ask.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--undo", is_flag=True, help="Put back what was there. Trips stay.")
@click.option("--recover", is_flag=True, hidden=True)  # For safegap-rollback.service.
@click.option("--pair", "address", hidden=True)  # For safegap-rfcomm.service.
@json_option
def install(
    kit: Path | None,
    unit: str | None,
    config_path: Path | None,
    edit: bool,
    root: Path,
    board: int | None,
    os_name: str | None,
    set_aside: bool,
    reboot: bool | None,
    dry_run: bool,
    undo: bool,
    recover: bool,
    address: str | None,
    as_json: bool,
) -> None:
    """Set up this Raspberry Pi as a unit, or update it."""
    import msgspec

    from edge_app.field.install import apply, layout, memory, pairing, plan, rollback, services

    if address:
        if problem := pairing.pair(address):
            raise SafeGapError(problem)
        return
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A dropped SSH link must not stop it half-way.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if recover:
        with memory.sole_installer(root):
            if rollback.roll_back(root):
                services.start(root)
        return
    if undo:
        _undo(root, dry_run, as_json)
        return
    source = _source(root, kit, unit, config_path)
    if edit:
        if kit or config_path:
            raise click.UsageError("--edit is for the installed config; give it alone.")
        source = _edited_copy(source)
    release = plan.kit_release(kit)
    if kit and release and layout.is_live(root) and not plan.is_running_from(release):
        # A release installs itself, with its own units and its own reading of the config.
        os.execvp("sh", ["sh", str(kit / "install"), *sys.argv[sys.argv.index("install") + 1 :]])
    request = plan.Request(root, source, kit, board, os_name, set_aside)
    if dry_run:
        outcome = apply.preview(request)
    else:
        try:
            outcome = apply.install(request, lambda step: click.echo(step, err=True))
        except KeyboardInterrupt:
            raise SafeGapError("interrupted; an update is rolled back, so run this again") from None
    if as_json:
        click.echo(msgspec.json.encode(outcome))
    else:
        _show(outcome, dry_run)
    if outcome.problem:
        raise SafeGapError(outcome.problem)
    if outcome.reboot_needed and outcome.started:
        if reboot is None and not as_json and sys.stdin.isatty():
            reboot = click.confirm("Reboot now?", default=True)
        if reboot:
            subprocess.run(["systemctl", "reboot"], check=False)


def _source(root: Path, kit: Path | None, unit: str | None, config_path: Path | None) -> Path:
    from edge_app.field.deinstall.site import has_config
    from edge_app.field.install.layout import CONFIG, under

    if unit and (config_path or not kit):
        raise click.UsageError("Give --unit with --kit, and without --config.")
    if kit and unit:
        if not (source := kit / "units" / unit / "config.toml").is_file():
            raise SafeGapError(f"the kit has no unit {unit}; name a folder in {kit / 'units'}")
        return source
    if not config_path and not has_config(under(root, CONFIG)):
        raise SafeGapError("no unit is installed yet; name one of the kit's, or give --config FILE")
    return config_path or under(root, CONFIG)


def _edited_copy(config_path: Path) -> Path:
    import shutil
    from tempfile import TemporaryDirectory

    from edge_app.config import load_config

    scratch = click.get_current_context().with_resource(TemporaryDirectory())
    # With the files that it names beside itself.
    copy = shutil.copytree(config_path.parent, Path(scratch, "unit")) / config_path.name
    click.edit(filename=str(copy))
    try:
        load_config(copy)
    except SafeGapError as error:
        # The copy is about to be deleted, so its name is of no use.
        mistake = str(error).removeprefix(f"{copy}: ").replace(str(copy), "it")
        raise SafeGapError(f"the edit was dropped, and nothing changed: {mistake}") from None
    return copy


def _undo(root: Path, dry_run: bool, as_json: bool) -> None:
    import msgspec

    from edge_app.field.install.layout import DATA_DIR
    from edge_app.field.install.undo import undo, undo_changes

    changes = undo_changes(root) if dry_run else undo(root)
    reboot = any(" /boot/" in change for change in changes)
    if as_json:
        click.echo(msgspec.json.encode({"changes": changes, "reboot_needed": reboot}))
    elif not changes:
        click.echo("SafeGap is not installed here.")
    else:
        click.echo("\n".join(f"  {change}" for change in changes))
        done = f"SafeGap is removed. Any trips are still in {DATA_DIR}."
        click.echo(
            "Nothing was changed." if dry_run else done + " Reboot to free the pins." * reboot
        )


def _show(outcome: "Outcome", dry_run: bool) -> None:
    click.echo(outcome.diff, nl=False)
    release = f", release {outcome.release}" if outcome.release else ""
    click.echo(f"{outcome.unit} on a Pi {outcome.board} with {outcome.os.title()}{release}")
    for change in outcome.changes or ["nothing to change"]:
        click.echo(f"  {change}")
    for warning in outcome.warnings:
        click.echo(f"Warning: {warning}")
    if dry_run:
        click.echo("Nothing was changed." + " It would need a reboot." * outcome.reboot_needed)
    elif outcome.started is None:
        click.echo("Installed. No start check was made, as this system is not running.")
    elif outcome.started:
        needs = " Its sensors need a reboot: sudo reboot" * outcome.reboot_needed
        click.echo(f"Installed, and the unit is running.{needs}")
