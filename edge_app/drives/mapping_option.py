"""The `--column` option, which says what a table's columns hold. docs/imports.md describes it."""

from collections.abc import Sequence
from typing import TypeAlias

import click

# A quantity, and its column as the user wrote it: {"speed": "Vel [mph]"}.
ColumnMapping: TypeAlias = dict[str, str]

QUANTITY_NAMES = (
    *("time", "date", "speed", "gap", "gap_valid", "latitude", "longitude", "speed_limit"),
    *("accel_long", "accel_lat", "yaw_rate", "steering_rate", "brake"),
)


def _to_mapping(_: click.Context, __: click.Parameter, given: Sequence[str]) -> object:
    mapping: ColumnMapping = {}
    for text in given:
        quantity, _equals, column = (part.strip() for part in text.partition("="))
        quantity = quantity.lower()
        if quantity not in QUANTITY_NAMES or not column:
            raise click.BadParameter(
                f"{text!r} is not QUANTITY=COLUMN; write one of {', '.join(QUANTITY_NAMES)}, "
                'as in speed="Vel [mph]"'
            )
        if mapping.setdefault(quantity, column) != column:
            raise click.BadParameter(f"{quantity} is given twice; keep one")
    return mapping or None


mapping_option = click.option(
    "--column",
    "mapping",
    metavar="QUANTITY=COLUMN",
    multiple=True,
    callback=_to_mapping,
    help="Which column of a table holds a quantity, with its unit if the header has none: "
    'speed="Vel [mph]". Repeat it for time, gap, latitude and so on.',
)
