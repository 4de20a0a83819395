"""A store's own thresholds. They apply as the tables are read, so no trip is rewritten."""

from pathlib import Path
from typing import Literal

import msgspec

from edge_app.errors import SafeGapError
from fleet_app.receiver.registry import Registry, now_utc
from fleet_app.studies.results import FORMAT_VERSION, RESULTS_FILE
from fleet_app.tables.flags import DEFAULT_THRESHOLDS, Rate, Thresholds
from fleet_app.warehouse.catalogue import NEXT_VERSION

SETTING = "danger_thresholds"


class _Rates(msgspec.Struct):
    ha: Rate
    hb: Rate


class _Results(msgspec.Struct):
    study: Literal["harsh-events"]
    format_version: int
    thresholds_per_100km: _Rates
    trips: int


def read_fitted(given: Path) -> Thresholds:
    """`given` is the harsh-events study's results.json, or its folder."""
    path = given / RESULTS_FILE if given.is_dir() else given
    fix = "give the --out of a `safegap study harsh-events` that fitted both thresholds"
    try:
        results = msgspec.json.decode(path.read_bytes(), type=_Results)
    except FileNotFoundError:
        raise SafeGapError(f"{path} does not exist; {fix}") from None
    except msgspec.DecodeError as error:
        raise SafeGapError(f"{path} has no thresholds to use ({error}); {fix}") from None
    if results.format_version != FORMAT_VERSION:
        raise SafeGapError(f"{path} has format {results.format_version}; run the study again")
    rates = results.thresholds_per_100km
    origin = f"fitted to {results.trips:,} trips, and in force since {now_utc()[:10]}"
    return Thresholds(rates.ha, rates.hb, origin)


def in_force(registry: Registry) -> Thresholds:
    saved = registry.setting(SETTING)
    return msgspec.json.decode(saved, type=Thresholds) if saved else DEFAULT_THRESHOLDS


def put_in_force(registry: Registry, thresholds: Thresholds) -> None:
    with registry.transaction() as db:
        db.execute("DELETE FROM settings WHERE name = ?", (SETTING,))
        if thresholds != DEFAULT_THRESHOLDS:
            value = msgspec.json.encode(thresholds).decode()
            db.execute("INSERT INTO settings VALUES (?, ?)", (SETTING, value))
        db.execute(NEXT_VERSION)  # A running dashboard then forgets its counts.
