"""The privacy commands. Each imports its work only when run, as it needs an extra."""

import json
import re
import signal
import sys
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_app.cli.options import json_option, out_folder_option
from edge_app.errors import SafeGapError
from edge_app.wording import counted
from fleet_app.extras import require_extras
from fleet_app.receiver.terminal import show_table, store_option
from fleet_app.tables.participant import participant_name

if TYPE_CHECKING:
    from fleet_app.warehouse.warehouse import Warehouse

MOST_DAYS = 36_500
MOST_JUMP_UNASKED = timedelta(days=365)

yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
say = partial(click.echo, err=True)


@click.command()
@out_folder_option("A new folder. Only you can read it.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "parquet"], case_sensitive=False),
    default="csv",
    show_default=True,
)
@click.option("--table", "tables", metavar="NAME", multiple=True, help="Only this; repeat it.")
@click.option(
    "--participant",
    metavar="ID",
    type=participant_name,
    help="Only their data, with their records.",
)
@click.option(
    "--show-ends",
    is_flag=True,
    help="Show the 300 m round trips' ends and stays. With --participant, add their raw logs.",
)
@store_option
@json_option
def export(
    out: Path,
    file_format: str,
    tables: tuple[str, ...],
    participant: str | None,
    show_ends: bool,
    root: Path,
    as_json: bool,
) -> None:
    """Write the tables, or one participant's data, to a new folder.

    For all of a person's data, raw logs too, give both --participant and --show-ends.
    """
    warehouse = _open(root)
    from fleet_app.privacy import export as work

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the draft is cleared.
    names = [name.lower() for name in tables]
    done = work.export(warehouse, out, file_format, names, show_ends, participant, say)
    if as_json:
        click.echo(json.dumps({"out": str(out), **asdict(done)}))
        return
    counts = {f"{table}.{file_format}": count for table, count in done.rows.items()}
    more = {"records/": sum(done.records.values()), "raw/": done.raw_files}
    counts |= {name: count for name, count in more.items() if count}
    show_table(("Wrote", "Count"), [(name, f"{count:,}") for name, count in counts.items()])
    click.echo("\n".join([*done.notes, f"See {out / 'README.txt'}."]))


@click.command()
@click.argument("participant", metavar="ID", type=participant_name)
@yes_option
@dry_run_option
@click.option("--allow-back", is_flag=True, help="Erase nothing: let an erased id be used again.")
@store_option
@json_option
def erase(
    participant: str, yes: bool, dry_run: bool, allow_back: bool, root: Path, as_json: bool
) -> None:
    """Delete all that the store holds of a participant, and revoke their units' tokens.

    It cannot be undone. If it is cut off, run it again.
    """
    warehouse = _open(root)
    from fleet_app.privacy import erasure

    if allow_back:
        if dry_run:
            raise click.UsageError("Give either --allow-back or --dry-run.")
        erasure.allow_back(warehouse, participant)
        _report(as_json, {"allowed_back": True}, f"{participant!r} may be enrolled again.")
        return
    found = erasure.survey(warehouse, participant)
    what = f"{_amount(found.trips, found.size_bytes)} and {found.registry_rows:,} registry rows"
    what += f", from {', '.join(found.units)}" if found.units else ""
    outcome = f"Would erase {participant!r}: {what}. Nothing was deleted."
    if not dry_run:
        if found.registry_rows and not yes:
            _confirm(f"Erase {participant!r} for good: {what}?")
        say("Erasing. If this is cut off, run it again.")
        erasure.erase(warehouse, participant)
        outcome = f"Erased {participant!r}: {what}."
    if not found.registry_rows:
        outcome = f"{participant!r} was erased before."
    facts = found._asdict() | {"erased": not dry_run, "out_of_reach": erasure.OUT_OF_REACH}
    beyond = (f"- {place}" for place in erasure.OUT_OF_REACH)
    _report(as_json, facts, outcome, "Erasure does not reach:", *beyond)


@click.command()
@click.argument("period", metavar="[DAYS|off]", required=False)
@yes_option
@dry_run_option
@store_option
@json_option
def retention(period: str | None, yes: bool, dry_run: bool, root: Path, as_json: bool) -> None:
    """Show or set how many days trips are kept. Older ones go now, and hourly while serving."""
    wanted = _days(period) if period is not None else None
    warehouse, now = _open(root), datetime.now(UTC)
    from fleet_app.privacy import retention as work
    from fleet_app.privacy.overdue import aged_by_arrival, amount_overdue

    days = work.retention_days(warehouse.registry) if period is None else wanted
    applies = period is not None and not dry_run
    facts: dict[str, object] = {"days": days, "trips": 0, "size_bytes": 0, "applied": applies}
    if days is None:
        if applies:
            work.set_retention(warehouse.registry, None, now)
        verb = "would be" if period and dry_run else "is"
        _report(as_json, facts, f"Retention {verb} off: trips are kept until they are erased.")
        return
    due, size_bytes = amount_overdue(warehouse, days, now)
    facts |= {"trips": due, "size_bytes": size_bytes}
    total = warehouse.registry.query("SELECT count(*) AS n FROM sources")[0]["n"]
    what = f"{_amount(due, size_bytes)} of {total:,}"
    what += f", from before {now - timedelta(days):%Y-%m-%d %H:%M} UTC"
    if not applies:
        verb = "would be" if period else "are"
        lines = [f"Trips {verb} kept for {days} days. Due for deletion: {what}."]
        facts["aged_by_arrival"] = undated = aged_by_arrival(warehouse)
        if undated:
            lines.append(
                f"Aged by their arrival, for want of a date: {undated:,} of {total:,}. "
                "To date an import, ingest it again with --timezone."
            )
        _report(as_json, facts, *lines)
        return
    if not yes:
        _confirm(f"Today is {now:%Y-%m-%d}. Keep trips for {days} days, and now delete {what}?")
    elif due and (doubt := work.clock_doubt(warehouse, now, MOST_JUMP_UNASKED)):
        raise SafeGapError(f"{doubt}, so nothing changed; if that is right, leave out --yes")
    if due:
        say("Deleting. If this is cut off, run it again.")
    work.set_retention(warehouse.registry, days, now)
    work.expire(warehouse, now)
    _report(as_json, facts, f"Trips are kept for {days} days. Deleted {what}.")


def _open(root: Path) -> "Warehouse":
    require_extras("the store", fleet=("duckdb", "pyarrow"))
    from fleet_app.warehouse.warehouse import Warehouse

    return Warehouse(root)


def _days(period: str) -> int | None:
    if period.lower() == "off":
        return None
    if not re.fullmatch(r"[0-9]{1,5}", period) or not 1 <= int(period) <= MOST_DAYS:
        raise SafeGapError(f"{period!r} is no period; give days from 1 to {MOST_DAYS}, or off")
    return int(period)


def _confirm(question: str) -> None:
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        say()
        agreed = False
    if not agreed:
        raise SafeGapError("nothing changed; answer y, or give --yes")


def _amount(trips: int, size_bytes: int) -> str:
    return f"{counted(trips, 'trip')} ({size_bytes / 1e6:,.1f} MB of logs)"


def _report(as_json: bool, facts: dict[str, object], *lines: str) -> None:
    click.echo(json.dumps(facts) if as_json else "\n".join(lines))
