"""Which phase a unit is in: the newest schedule that it has, at the last time that it trusted."""

from pathlib import Path
from typing import Literal

import msgspec

from edge_app.config import Config
from edge_app.core.samples import TrialPhase
from edge_app.field.records import read_records
from edge_app.schedule import Schedule
from edge_app.unit.durable import replace_file
from edge_app.unit.utc import last_trusted_utc_ns

SCHEDULE_NAME = "schedule.json"


class FleetSchedule(msgspec.Struct, frozen=True):
    participant: str
    revision: int
    schedule: Schedule
    format_version: Literal[1] = 1


def take_fleet_schedule(log_dir: Path, sent: FleetSchedule) -> bool:
    """Keeps it, unless a revision as new is already kept."""
    kept = _kept_schedule(log_dir)
    if kept and kept.participant == sent.participant and kept.revision >= sent.revision:
        return False
    replace_file(log_dir / SCHEDULE_NAME, msgspec.json.encode(sent))
    return True


def current_schedule(config: Config) -> FleetSchedule | None:
    if not (trial := config.trial):
        return None
    kept = _kept_schedule(Path(config.log.dir).expanduser())
    if kept and kept.participant == trial.participant and kept.revision > trial.revision:
        return kept
    return FleetSchedule(trial.participant, trial.revision, trial.schedule)


def current_phase(config: Config) -> TrialPhase | None:
    """The phase that a trip begun now is in. None with no trial."""
    if not (current := current_schedule(config)):
        return None
    return current.schedule.phase_at(last_trusted_utc_ns(Path(config.log.dir).expanduser()))


def is_consent_refused(config: Config) -> bool:
    """At the last hand-over, by this participant."""
    record = read_records(Path(config.log.dir).expanduser()).get("handover", {})
    is_theirs = config.trial and record.get("participant") == config.trial.participant
    return bool(is_theirs and record.get("consent_refused"))


def _kept_schedule(log_dir: Path) -> FleetSchedule | None:
    try:
        return msgspec.json.decode((log_dir / SCHEDULE_NAME).read_bytes(), type=FleetSchedule)
    except (OSError, ValueError):  # The fleet sends it again at the next upload.
        return None
