"""The `safegap fleet` commands that run a trial. Each imports its work only when run."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

import click

from edge_app.cli.options import EXISTING_FILE, EXISTING_FOLDER, json_option, out_folder_option
from edge_app.errors import SafeGapError
from fleet_app.extras import require_extras
from fleet_app.receiver.terminal import show_table, store_option

Value = TypeVar("Value")
order_option = click.option(
    "--dates",
    "order",
    type=click.Choice(["dmy", "mdy"], case_sensitive=False),
    help="Whether 03/04/2027 has the day or the month first.",
)
units_argument = click.argument("units", metavar="[UNIT]...", nargs=-1)


@click.command()
@click.argument("path", metavar="ROSTER.csv", type=EXISTING_FILE)
@click.option("--url", required=True, help="The receiver, as the cars will reach it.")
@out_folder_option("The kit: a folder or a USB stick.")
@click.option(
    "--ca-file", type=EXISTING_FILE, help="The certificate that the units are to trust, as PEM."
)
@click.option(
    "--template", type=EXISTING_FILE, help="A config with the sensors. [default: all of them]"
)
@click.option("--timezone", default="UTC", show_default=True, help="For rows that give none.")
@order_option
@click.option(
    "--again",
    metavar="UNIT",
    multiple=True,
    help="Give this de-installed unit back to a participant who has had it.",
)
@store_option
@json_option
def roster(
    path: Path,
    url: str,
    out: Path,
    ca_file: Path | None,
    template: Path | None,
    timezone: str,
    order: Literal["dmy", "mdy"] | None,
    again: tuple[str, ...],
    root: Path,
    as_json: bool,
) -> None:
    """Make each unit's config and token from a roster. It is safe to run again.

    The columns are unit, vehicle, participant, consent_version, baseline, warnings, feedback and
    gamification, and if wanted end, timezone, bluetooth, private_zones and template.
    """
    require_extras("the roster", fleet=("tomli_w",))
    from edge_app.upload.link import is_loopback
    from fleet_app.roster import cells
    from fleet_app.roster.configs import Configs
    from fleet_app.roster.kit import make_kit
    from fleet_app.roster.sheet import Mistakes

    zone, configs = _option("timezone", timezone, cells.timezone), Configs(url, ca_file, template)
    try:
        steps, notes = make_kit(path, root, out, configs, order, zone, again)
    except Mistakes as error:
        click.echo(json.dumps({"mistakes": error.found}) if as_json else "\n".join(error.found))
        raise
    if is_loopback(urlsplit(url).hostname or ""):
        notes.append(f"In a car, {url} is the unit itself: this kit suits a bench or a stick only.")
    units = [
        {"unit": step.entry.unit, "participant": step.entry.participant, "state": step.state}
        | {"revision": step.revision, "changes": step.changes}
        for step in steps
    ]
    if as_json:
        click.echo(json.dumps({"units": units, "notes": notes}))
        return
    show_table(
        ("Unit", "Participant", "State", "Changes"),
        [(s.entry.unit, s.entry.participant, s.state, "\n".join(s.changes)) for s in steps],
    )
    notes.append(f"{out / 'units'} holds secret tokens and private zones: guard it like keys.")
    click.echo("\n".join(notes))


@click.command()
@units_argument
@click.option("--all", "every_unit", is_flag=True, help="Change every unit in the trial.")
@click.option("--baseline", metavar="DATE", help="The phase's first day, or none to leave it out.")
@click.option("--warnings", metavar="DATE")
@click.option("--feedback", metavar="DATE")
@click.option("--gamification", metavar="DATE")
@click.option("--end", metavar="DATE", help="When the de-install is due.")
@click.option("--timezone", metavar="NAME")
@order_option
@click.option(
    "--usb",
    "stick",
    type=EXISTING_FOLDER,
    help="Also put the schedules on the stick mounted here.",
)
@store_option
@json_option
def schedule(
    units: tuple[str, ...],
    every_unit: bool,
    timezone: str | None,
    order: Literal["dmy", "mdy"] | None,
    stick: Path | None,
    root: Path,
    as_json: bool,
    **dates: str | None,
) -> None:
    """Show the units' schedules, or change them. A unit takes a change at its next upload."""
    from fleet_app.receiver.placements import DATES
    from fleet_app.receiver.registry import Registry
    from fleet_app.roster import cells
    from fleet_app.roster.dates import parse_date
    from fleet_app.roster.schedules import change_schedules, read_schedules

    edits: dict[str, Any] = {
        name: None if text.lower() == "none" else _option(name, text, parse_date, order)
        for name, text in dates.items()
        if text is not None
    }
    if timezone is not None:
        edits["timezone"] = _option("timezone", timezone, cells.timezone)
    if (units and every_unit) or (edits and not units and not every_unit):
        raise click.UsageError("Either name the units to change, or give --all.")
    if stick:
        require_extras("a stick", fleet=("s3fs",))
    registry = Registry(root)
    changes = change_schedules(registry, units, edits)
    if stick:
        from fleet_app.receiver.stick_import import leave_schedules

        leave_schedules(registry, stick)
    rows = read_schedules(registry, units, datetime.now(UTC))
    if as_json:
        click.echo(json.dumps({"units": rows, "changes": changes}))
        return
    for unit, words in changes.items():
        click.echo(f"{unit}: {', '.join(words)}")
    show_table(
        ("Unit", "Participant", "Schedule", "Due now", "Last drove", "Revision"),
        [
            (
                *(row["unit"], row["participant"], _describe_dates(row, DATES)),
                "de-install" if row["deinstall_due"] else row["phase_due"],
                row["last_trip_phase"] or "unknown",
                _describe_revision(row),
            )
            for row in rows
        ],
    )


@click.command()
@units_argument
@store_option
@json_option
def history(units: tuple[str, ...], root: Path, as_json: bool) -> None:
    """Show who had which unit, with each consent version and schedule that they have had."""
    from fleet_app.receiver.placements import DATES
    from fleet_app.receiver.registry import Registry
    from fleet_app.roster.schedules import read_history

    rows = read_history(Registry(root), units)
    if as_json:
        click.echo(json.dumps({"history": rows}))
        return
    show_table(
        ("Unit", "Who", "Revision", "Schedule", "Ended"),
        [
            (
                row["unit"],
                f"{row['participant']} in {row['vehicle']}\nconsent {row['consent_version']}",
                f"{row['revision']}, by {row['set_by']}\n{row['set_utc'][:10]}",
                _describe_dates(row, DATES),
                f"{row['ended_how']}\n{row['ended_utc'][:10]}" if row["ended_utc"] else "",
            )
            for row in rows
        ],
    )


@click.command()
@click.argument("unit")
@store_option
def release(unit: str, root: Path) -> None:
    """Take UNIT from its participant with no de-install: it is lost, dead or was never fitted."""
    from fleet_app.receiver.placements import end_placement
    from fleet_app.receiver.registry import Registry

    registry = Registry(root)
    rows = registry.query("SELECT id FROM placements WHERE unit = ? AND ended_utc IS NULL", unit)
    if not rows:
        raise SafeGapError(f"{unit} is not in use; see `safegap fleet history`")
    with registry.transaction() as db:
        for row in rows:
            end_placement(db, row["id"], "released")
    click.echo(f"Released {unit} and revoked its tokens. Its card has not been wiped.")


def _option(name: str, text: str, read: Callable[..., Value], *more: object) -> Value:
    try:
        return read(text, *more)
    except ValueError as error:
        raise SafeGapError(f"--{name} {text} {error}") from None


def _describe_dates(row: dict[str, Any], names: tuple[str, ...]) -> str:
    return "\n".join([*(f"{row[name]} {name}" for name in names if row[name]), row["timezone"]])


def _describe_revision(row: dict[str, Any]) -> str:
    if row["up_to_date"] is None:
        return f"{row['revision']}, not seen"
    return f"{row['revision']}, " + (
        "taken" if row["up_to_date"] else f"has {row['revision_held']}"
    )
