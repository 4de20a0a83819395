"""The warehouse's tables in the registry. One SQLite commit makes each change to the store."""

from pathlib import Path
from typing import Any

from fleet_app.receiver.registry import Registry

# An upload whose bytes were brought in by hand before is a duplicate, so it counts once.
# One that bears such a file's name takes its place, and the copy stays listed, to be erased.
_UPLOADS = """
INSERT OR IGNORE INTO sources (trip, participant, file, location, sha256, added_utc, state)
SELECT trip || '-' || substr(sources.sha256, 1, 12),
    coalesce((SELECT participant FROM placements WHERE id = trips.placement), participant),
    file, sources.location, sources.sha256, added_utc, 'duplicate'
FROM trips JOIN sources ON trip = substr(name, 1, length(name) - length('.mcap'))
WHERE sources.location LIKE 'imports/%' AND {which};
INSERT INTO sources (trip, participant, unit, placement, file, location, sha256, size_bytes,
    added_utc, state)
SELECT substr(name, 1, length(name) - length('.mcap')), participant, trips.unit, placement, name,
    location, sha256, size_bytes, received_utc,
    CASE WHEN EXISTS (SELECT 1 FROM sources WHERE sha256 = trips.sha256 AND placement IS NULL
        AND trip || '.mcap' != name) THEN 'duplicate' ELSE 'waiting' END
FROM trips LEFT JOIN placements ON id = placement WHERE {which}
ON CONFLICT (trip) DO UPDATE SET participant = coalesce(excluded.participant, participant),
    unit = excluded.unit, placement = excluded.placement, file = excluded.file,
    location = excluded.location, sha256 = excluded.sha256, size_bytes = excluded.size_bytes,
    state = excluded.state, reason = NULL, reading = NULL
"""
# By a trigger, an upload joins the queue in the very commit that registers it, and only then: a
# trip that is being erased cannot be found and ingested anew.
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sources (
    trip TEXT PRIMARY KEY, participant TEXT, unit TEXT, placement INTEGER, file TEXT,
    location TEXT, sha256 TEXT, size_bytes INTEGER, added_utc TEXT NOT NULL, reading TEXT,
    state TEXT NOT NULL, reason TEXT, part TEXT);
CREATE INDEX IF NOT EXISTS sources_by_state ON sources (state);
CREATE INDEX IF NOT EXISTS sources_by_part ON sources (part);
CREATE INDEX IF NOT EXISTS sources_by_hash ON sources (sha256) WHERE sha256 IS NOT NULL;
CREATE TABLE IF NOT EXISTS parts (
    name TEXT PRIMARY KEY, row_count INTEGER NOT NULL, format_version INTEGER NOT NULL);
{_UPLOADS.format(which="NOT EXISTS (SELECT 1 FROM settings WHERE name = 'tables_version')")};
INSERT OR IGNORE INTO settings VALUES ('tables_version', 0);
CREATE TRIGGER IF NOT EXISTS queue_upload AFTER INSERT ON trips BEGIN
    {_UPLOADS.format(which="name = new.name")};
END;
CREATE TRIGGER IF NOT EXISTS follow_upload AFTER UPDATE OF location ON trips BEGIN
    UPDATE sources SET location = new.location
    WHERE sha256 = new.sha256 AND location = old.location;
END;
COMMIT;
"""
VERSION = "SELECT CAST(value AS INTEGER) AS version FROM settings WHERE name = 'tables_version'"
NEXT_VERSION = "UPDATE settings SET value = value + 1 WHERE name = 'tables_version'"

Source = dict[str, Any]  # A row of `sources`.


def open_catalogue(root: Path) -> Registry:
    registry = Registry(root)
    if not registry.query(VERSION):
        with registry.transaction() as db:
            db.executescript(SCHEMA)
    registry.query("PRAGMA secure_delete = ON")
    return registry
