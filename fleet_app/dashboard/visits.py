"""The technician's morning list."""

from datetime import datetime
from typing import NamedTuple

from fleet_app.dashboard.contact_checks import check_contact
from fleet_app.dashboard.context import Fleet
from fleet_app.dashboard.evidence import Evidence, gather
from fleet_app.dashboard.findings import ACTIONS, Action, Finding
from fleet_app.dashboard.sensor_checks import check_sensors
from fleet_app.dashboard.upkeep_checks import check_card, check_schedule


class Verdict(NamedTuple):
    evidence: Evidence
    action: Action
    findings: list[Finding]


def morning_list(site: Fleet, now: datetime) -> list[Verdict]:
    verdicts = (judge(unit, now) for unit in gather(site))
    return sorted(verdicts, key=lambda v: (ACTIONS.index(v.action), not v.findings))


def judge(unit: Evidence, now: datetime) -> Verdict:
    findings = [
        *check_sensors(unit),
        *check_contact(unit, now),
        *check_card(unit),
        *check_schedule(unit, now),
    ]
    findings.sort(key=lambda finding: ACTIONS.index(finding.action))
    return Verdict(unit, findings[0].action if findings else "none", findings)
