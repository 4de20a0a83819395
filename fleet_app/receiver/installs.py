"""What the technician's commands recorded in each car."""

import json
from typing import Any

from fleet_app.receiver.placements import read_placements
from fleet_app.receiver.registry import Registry


def read_installs(registry: Registry) -> list[dict[str, Any]]:
    """A row for each placement: its newest records in words, then every record."""
    wanted = {placed.id: placed.terms.consent_version for placed in read_placements(registry)}
    rows = []
    for placement in registry.query("SELECT * FROM placements ORDER BY unit, id"):
        sql = "SELECT kind, received_utc, record FROM records WHERE placement = ? ORDER BY id"
        records = [
            row | {"record": json.loads(row["record"])}
            for row in registry.query(sql, placement["id"])
        ]
        newest = {row["kind"]: row["record"] for row in records}
        rows.append(
            {
                **{key: placement[key] for key in ("unit", "participant", "ended_utc")},
                "calibration": _calibration(newest["calibrate"]) if "calibrate" in newest else None,
                "doctor": _doctor(newest["doctor"]) if "doctor" in newest else None,
                "handover": "done" if "handover" in newest else None,
                "consent": _consent(newest.get("handover", {}), wanted.get(placement["id"])),
                "records": records,
            }
        )
    return rows


def _doctor(record: dict[str, Any]) -> str:
    result = record.get("result", "unknown")
    checks = _named(record.get("checks"), "check", "verdict", result) if result != "PASS" else ""
    return f"{result}: {checks}" if checks else str(result)


def _calibration(record: dict[str, Any]) -> str:
    for result in ("FAIL", "WARN", "SKIP"):
        if steps := _named(record.get("steps"), "name", "result", result):
            return f"{result}: {steps}"
    return "PASS" if record.get("finished") else "unfinished"


def _consent(handover: dict[str, Any], wanted: str | None) -> str | None:
    """The version that the driver confirmed at the car."""
    if not (signed := handover.get("consent_version")):
        return None
    return str(signed) if wanted in (None, signed) else f"{signed}, but the roster has {wanted}"


def _named(lines: object, name_key: str, result_key: str, result: object) -> str:
    """A record is the unit's own word, so its shape is not relied on."""
    found = [line for line in lines if isinstance(line, dict)] if isinstance(lines, list) else []
    return ", ".join(str(line.get(name_key)) for line in found if line.get(result_key) == result)
