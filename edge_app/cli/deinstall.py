"""`safegap deinstall`."""

import sys
from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FOLDER, FILE, INSTALLED_CONFIG, json_option
from edge_app.errors import SafeGapError

TOKEN_FATES = {
    "revoked": "The token is revoked.",
    "on the stick": "The token is revoked once the desk runs `safegap fleet import` on the stick.",
    "revoked by the fleet": "The fleet had revoked the token; run `safegap fleet release` there.",
    "none": "No token was left to revoke; check `safegap fleet token list`.",
}


@click.command()
@click.option(  # Not the shared option: its default depends on --root.
    "--config",
    "config_path",
    type=FILE,
    envvar="SAFEGAP_CONFIG",
    help=f"The unit's TOML config. [default: $SAFEGAP_CONFIG, or {INSTALLED_CONFIG}]",
)
@click.option(
    "--usb", "stick", type=EXISTING_FOLDER, help="Use no network, but the stick mounted here."
)
@click.option("--discard-unsent", is_flag=True, help="Wipe even trips that could not be sent.")
@click.option("--root", type=EXISTING_FOLDER, default="/", help="Work on the card mounted here.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def deinstall(
    config_path: Path | None,
    stick: Path | None,
    discard_unsent: bool,
    root: Path,
    yes: bool,
    as_json: bool,
) -> None:
    """Upload what is left, wipe the participant's data, revoke the token and remove SafeGap.

    It is safe to run again after a cut.
    """
    import msgspec

    from edge_app.config import parked_path
    from edge_app.field.deinstall.steps import Deinstall
    from edge_app.field.install.layout import CONFIG, under
    from edge_app.upload.display import show_progress
    from edge_app.upload.sender import no_progress

    root = root.resolve()
    config_path = config_path or under(root, CONFIG)
    job = Deinstall(config_path, root)
    if not yes:
        if not sys.stdin.isatty():
            raise SafeGapError("this wipes the unit, and there is nobody to ask; add --yes")
        doomed = [f"{s.config.unit.id}'s data in {s.log_dir}, token and config" for s in job.sites]
        doomed += ["the system's journal and SafeGap itself"] if job.is_installed else []
        unsent = ", unsent trips too" if discard_unsent else ""
        click.confirm(f"Delete {'; '.join(doomed)}{unsent}?", abort=True, err=True)
    try:
        outcome = job.run(stick, discard_unsent, no_progress if as_json else show_progress)
    except KeyboardInterrupt:
        raise SafeGapError("interrupted, and the unit may be stopped; run this again") from None
    lines = [f"{name} is unsent: {why}" for name, why in outcome.unsent.items()]
    lines += [f"{name} was discarded." for name in outcome.discarded]
    lines.append(
        f"Trips with a true receipt: {len(outcome.received)}"
        + (
            "."
            if stick
            else f"; the receiver has just confirmed {len(outcome.confirmed_by_receiver)}."
        )
    )
    if outcome.wiped:
        lines += ["The data, token and config are wiped.", TOKEN_FATES[outcome.token or "none"]]
        lines += ["SafeGap is removed."] if outcome.uninstalled else []
    else:
        lines.append(
            "The unit stays stopped and cannot switch itself off, so take it out of the car. "
            f"To use it again, rename {parked_path(config_path)} to {config_path.name} and reboot."
        )
    click.echo(msgspec.json.encode(outcome) if as_json else "\n".join([*lines, *outcome.notes]))
    if outcome.unsent:
        first, *rest = outcome.unsent
        which = f"{first} and {len(rest)} more have" if rest else f"{first} has"
        fix = (
            "run `safegap fleet import` on the stick" if stick else "find a signal or add --usb DIR"
        )
        if "HTTP 401" in outcome.unsent[first]:
            fix = "give it a token that the fleet accepts"
        raise SafeGapError(
            f"nothing was wiped, as {which} no receipt; {fix} and run this again, "
            "or add --discard-unsent"
        )
