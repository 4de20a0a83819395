"""Which passes `safegap study locations` found aggressive, kept in the registry for the map.

A row names its trip, so erasure, retention and export find it. It holds no position: that stays in
the `passes` table, which has no trip ends.
"""

import json
from typing import Any

import pyarrow as pa

from fleet_app.privacy.deletion import deleting
from fleet_app.receiver.registry import now_utc
from fleet_app.warehouse.catalogue import NEXT_VERSION
from fleet_app.warehouse.warehouse import Warehouse

FORMAT_VERSION = 1
TABLE = """CREATE TABLE IF NOT EXISTS pass_styles (
    trip TEXT PRIMARY KEY, studied_s TEXT NOT NULL, aggressive_s TEXT NOT NULL) WITHOUT ROWID"""
AS_JSON = """SELECT json_group_array(json_object(
    'trip', trip, 'studied_s', json(studied_s), 'aggressive_s', json(aggressive_s))) AS styles
FROM pass_styles"""
STYLED_PASSES = """(SELECT * FROM passes LEFT JOIN (
    SELECT trip, time_s, list_contains(aggressive_s, time_s) aggressive FROM (
        SELECT trip, unnest(studied_s) time_s, aggressive_s FROM (SELECT unnest(from_json($styles,
            '[{"trip": "VARCHAR", "studied_s": "BIGINT[]", "aggressive_s": "BIGINT[]"}]'),
            recursive := true)))) USING (trip, time_s))"""


def keep_styles(warehouse: Warehouse, passes: pa.Table, quick: bool) -> None:
    """`passes` has `trip`, `time_s` and `aggressive`. They take the place of an earlier study's."""
    trips: dict[str, tuple[list[int], list[int]]] = {}
    columns = (passes[name].to_pylist() for name in ("trip", "time_s", "aggressive"))
    for trip, time_s, is_aggressive in zip(*columns, strict=True):
        studied_s, aggressive_s = trips.setdefault(trip, ([], []))
        studied_s.append(time_s)
        aggressive_s += [time_s] * is_aggressive
    run = {"format_version": FORMAT_VERSION, "made_utc": now_utc(), "quick": quick}
    # A trip that was erased while the study ran must not come back.
    with deleting(warehouse.root), warehouse.registry.transaction() as db:
        db.execute(TABLE)
        db.execute("DELETE FROM pass_styles")
        db.executemany(
            "INSERT INTO pass_styles SELECT trip, ?, ? FROM sources WHERE trip = ?",
            ((*map(json.dumps, times_s), trip) for trip, times_s in trips.items()),
        )
        db.execute("INSERT OR REPLACE INTO settings VALUES ('pass_styles', ?)", (json.dumps(run),))
        db.execute(NEXT_VERSION)


def last_study(warehouse: Warehouse) -> dict[str, Any] | None:
    found = warehouse.registry.setting("pass_styles")
    run: dict[str, Any] = json.loads(found) if found else {}
    return run if run.get("format_version") == FORMAT_VERSION else None


def styled_passes(warehouse: Warehouse) -> tuple[str, dict[str, object]]:
    """SQL for `passes` with `aggressive`, which is null if it was not studied, and its values."""
    styles = warehouse.registry.query(AS_JSON)[0]["styles"] if last_study(warehouse) else "[]"
    return STYLED_PASSES, {"styles": styles}
