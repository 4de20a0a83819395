"""What a unit tells the fleet of itself, and the schedule that it gets in return."""

from pathlib import Path
from typing import Any

import msgspec

from edge_app.config import Config, LogConfig, TrialConfig
from edge_app.field.records import read_records
from edge_app.trial import FleetSchedule, current_schedule, take_fleet_schedule
from edge_app.unit.trip_store import read_health
from edge_app.upload.outbox import Report, file_problem, unsent_trips
from edge_app.upload.protocol import MAX_MESSAGE_BYTES, ScheduleNews, says, sign_bytes

MAX_RECORD_BYTES = MAX_MESSAGE_BYTES // 8  # So that no record can stop the heartbeat.


def health_message(log_dir: Path, trial: TrialConfig | None = None, **more: Any) -> bytes:
    records = {
        kind: record
        for kind, record in read_records(log_dir).items()
        if len(msgspec.json.encode(record)) <= MAX_RECORD_BYTES
    }
    news = {
        "unsent_trips": len(unsent_trips(log_dir)),
        "schedule_revision": _held_revision(log_dir, trial),
        "records": records,
    }
    return msgspec.json.encode(read_health(log_dir) | news | more)


def take_schedule(
    log_dir: Path, unit: str, key: bytes, trial: TrialConfig | None, news: bytes, report: Report
) -> bool:
    """Only one that is signed for this token, is this participant's, and is newer."""
    try:
        signed = msgspec.json.decode(news, type=ScheduleNews).schedule
        if not signed or not trial:
            return False
        expected = sign_bytes(key, "schedule", unit, signed.text.encode())
    except (ValueError, RecursionError):
        return False
    if not any(says(msgspec.json.encode(found), expected) for found in signed.statements):
        return False
    try:
        sent = msgspec.json.decode(signed.text, type=FleetSchedule)
        if sent.participant != trial.participant or sent.revision <= trial.revision:
            return False
        if take_fleet_schedule(log_dir, sent):
            report.schedule_taken = sent.revision
            return True
    except ValueError:
        report.failed["schedule"] = "this unit cannot read it; update SafeGap and tzdata here"
    except OSError as error:  # A full card must still be able to send its trips.
        report.failed["schedule"] = file_problem(error)
    return False


def _held_revision(log_dir: Path, trial: TrialConfig | None) -> int | None:
    held = current_schedule(Config(log=LogConfig(str(log_dir)), trial=trial))
    return held.revision if held else None
