"""Turns the roster's cells into entries, noting every mistake on the way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fleet_app.receiver.placements import DATES, Terms
from fleet_app.roster import cells
from fleet_app.roster.dates import Order, order_shown_by, parse_date
from fleet_app.roster.sheet import Sheet

NEVER_EMPTY = ("unit", "vehicle", "participant", "consent_version")


@dataclass(frozen=True)
class Entry:
    row: int
    unit: str
    participant: str
    terms: Terms
    bluetooth: str | None
    private_zones: list[dict[str, float]]
    template: Path | None


def read_entries(sheet: Sheet, order: Order | None, timezone: str) -> list[Entry]:
    """Those of the rows that have no mistake."""
    readers: dict[str, Callable[[str], Any]] = {
        "unit": cells.unit_id,
        "vehicle": cells.vehicle,
        "participant": cells.participant,
        "consent_version": cells.consent_version,
        **dict.fromkeys(DATES, partial(parse_date, order=order or _order_of(sheet))),
        "timezone": cells.timezone,
        "bluetooth": cells.bluetooth,
        "private_zones": cells.private_zones,
        "template": sheet.path.parent.joinpath,
    }
    entries = []
    for number, row in sheet.rows.items():
        values, problems = {}, {}
        for column, read in readers.items():
            if text := row.get(column):
                try:
                    values[column] = read(text)
                except ValueError as error:
                    # Other cells are not quoted, as they may be the very name that is refused.
                    shown = repr(text[:30]) if column in DATES and text[0].isdigit() else "it"
                    problems[column] = f"{shown} {error}"
            elif column in NEVER_EMPTY:
                problems[column] = "it is empty; fill it in"
        days = {name: values.get(name) for name in DATES}
        vehicle, consent = values.get("vehicle", ""), values.get("consent_version", "")
        terms = Terms(vehicle, consent, values.get("timezone", timezone), **days)
        if not problems.keys() & set(DATES) and (fault := terms.fault()):
            problems[fault[0]] = fault[1]
        for column, problem in problems.items():
            sheet.mistake(number, column, problem)
        if not problems:
            extras = (
                values.get("bluetooth"),
                values.get("private_zones", []),
                values.get("template"),
            )
            entries.append(Entry(number, values["unit"], values["participant"], terms, *extras))
    return entries


def _order_of(sheet: Sheet) -> Order | None:
    """The order that the file's own dates prove. Proof of both is a mistake."""
    proofs: dict[Order, tuple[int, str]] = {}
    for number, row in sheet.rows.items():
        for column in DATES:
            if shown := order_shown_by(row.get(column, "")):
                proofs.setdefault(shown, (number, column))
    if len(proofs) > 1:
        row_number, column = proofs["dmy"]
        other = f"row {row_number}, {column} has the day first"
        sheet.mistake(*proofs["mdy"], f"it has the month first, but {other}; write YYYY-MM-DD")
        return None
    return next(iter(proofs), None)
