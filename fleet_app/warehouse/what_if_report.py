"""What `safegap fleet what-if` shows, and the list that it keeps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import click
import pyarrow as pa

from fleet_app.privacy.spreadsheet import write_csv
from fleet_app.receiver.terminal import show_table
from fleet_app.warehouse.what_if import CHANGE_COLUMNS

NOT_TEXT = {"time_s": pa.float64(), "marked_wrong": pa.bool_()}
CHANGES = pa.schema((name, NOT_TEXT.get(name, pa.string())) for name in CHANGE_COLUMNS)


@contextmanager
def keeping(out: Path) -> Iterator[Callable[[list[dict[str, Any]]], None]]:
    """The rows wait on disk, so a run that fails leaves an earlier list as it was."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=out.parent) as spool:
        with pa.ipc.new_stream(spool, CHANGES) as stream:
            yield lambda rows: stream.write_table(pa.Table.from_pylist(rows, CHANGES))
        spool.seek(0)
        with out.open("wb") as file:
            write_csv(pa.ipc.open_stream(spool), file)


def show(report: dict[str, Any]) -> None:
    total = report["total"]
    click.echo(f"Trips replayed: {report['trips']:,}, {total['before_km']:,.1f} km.")
    if not total["came"] and not total["went"]:
        click.echo(f"No difference: the same {total['before']:,} alerts either way.")
        return
    click.echo(
        f"Alerts: {total['before']:,} before, {total['after']:,} after "
        f"({total['came']:,} came, {total['went']:,} went).\n"
        f"Of {total['marked_wrong']:,} that drivers marked wrong, "
        f"{total['marked_wrong_went']:,} would go."
    )
    kinds = [row for row in report["by_kind"] if row["before"] or row["after"]]
    _show_tallies("Kind", "kind", kinds)
    _show_tallies("Phase", "phase", report["by_phase"])
    _show_tallies("Driver", "participant", report["by_driver"])
    first = report["first_changes"]
    more = total["came"] + total["went"] > len(first)
    click.echo(f"\nThe first {len(first)} changes (--out keeps them all):" if more else "")
    show_table(
        ("Driver", "Trip", "At, s", "Kind", "Change"),
        (
            (r["participant"], r["trip"], f"{r['time_s']:.1f}", r["kind"], r["change"])
            for r in first
        ),
    )


def _show_tallies(heading: str, key: str, rows: list[dict[str, Any]]) -> None:
    def cells(row: dict[str, Any]) -> tuple[str, ...]:
        rates = (row[f"{side}_per_100km"] for side in ("before", "after"))
        return (
            row[key] or "none",
            *(f"{row[name]:,}" for name in ("before", "after", "came", "went")),
            " -> ".join("unknown" if rate is None else f"{rate:.1f}" for rate in rates),
            f"{row['marked_wrong_went']:,} of {row['marked_wrong']:,}",
        )

    click.echo()
    headings = heading, "Before", "After", "Came", "Went", "Per 100 km", "Wrong ones gone"
    show_table(headings, map(cells, rows))
