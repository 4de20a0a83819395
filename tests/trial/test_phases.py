import time
from datetime import UTC, date, datetime, timedelta

import pytest
from driving import only, samples
from live import following, live_unit

from edge_app.config import Config, LogConfig, TrialConfig, load_config
from edge_app.core.engine import run_drive
from edge_app.core.outputs import Alert, Display, Summary
from edge_app.core.samples import Press, Start
from edge_app.core.settings import Settings
from edge_app.drives.trip_log import read_trip_log
from edge_app.errors import SafeGapError
from edge_app.schedule import Schedule
from edge_app.trial import FleetSchedule, current_phase, take_fleet_schedule
from edge_app.unit.utc import note_trusted_time

SCHEDULE = Schedule(date(2027, 3, 1), date(2027, 3, 29), date(2027, 4, 26), date(2027, 5, 24))


def utc_ns(*when):
    return int(datetime(*when, tzinfo=UTC).timestamp()) * 10**9


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_app.unit.utc.is_system_clock_synchronised", lambda: False)
    return Config(log=LogConfig(str(tmp_path)), trial=TrialConfig("P07", SCHEDULE, revision=2))


@pytest.mark.parametrize(
    ("when", "phase"),
    [
        ((2026, 1, 1), "baseline"),
        ((2027, 3, 28, 23, 59), "baseline"),
        ((2027, 3, 29), "warnings"),
        ((2027, 4, 26), "feedback"),
        ((2030, 1, 1), "gamification"),
    ],
)
def test_a_phase_begins_at_midnight_of_its_date(when, phase):
    assert SCHEDULE.phase_at(utc_ns(*when)) == phase


def test_midnight_is_the_trials_own():
    schedule = Schedule(date(2027, 3, 1), date(2027, 3, 29), timezone="America/Chicago")

    assert schedule.phase_at(utc_ns(2027, 3, 29, 4, 59)) == "baseline"
    assert schedule.phase_at(utc_ns(2027, 3, 29, 5)) == "warnings"


def test_with_no_trusted_time_the_last_phase_holds(config, tmp_path):
    assert current_phase(config) == "baseline"
    note_trusted_time(tmp_path, utc_ns(2046, 11, 1))  # A GPS's week number, misread.
    note_trusted_time(tmp_path, utc_ns(2027, 4, 1))

    assert current_phase(config) == "warnings"
    assert current_phase(Config(log=config.log)) is None


@pytest.mark.parametrize(
    ("participant", "revision", "phase"),
    [("P07", 3, "baseline"), ("P07", 1, "warnings"), ("P08", 3, "warnings")],
)
def test_only_a_newer_schedule_for_this_participant_applies(
    config, tmp_path, participant, revision, phase
):
    note_trusted_time(tmp_path, utc_ns(2027, 4, 1))
    later = Schedule(date(2027, 3, 1), date(2027, 4, 12))
    take_fleet_schedule(tmp_path, FleetSchedule(participant, revision, later))

    assert not take_fleet_schedule(tmp_path, FleetSchedule(participant, revision - 1, SCHEDULE))
    assert current_phase(config) == phase


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a date"),
        ("baseline = 2027-03-02\nwarnings = 2027-03-01", "in the order"),
        ('baseline = 2027-03-01\ntimezone = "../Athens"', "timezone must be"),
        ("baselin = 2027-03-01", "did you mean baseline"),
        ('baseline = "1.3.2027"', "trial.schedule.baseline"),
        ("baseline = 2027-03-01\n[[privacy.zones]]\nlat = 1", "did you mean latitude|use one of"),
    ],
)
def test_a_wrong_trial_is_explained(tmp_path, text, cause):
    path = tmp_path / "unit.toml"
    path.write_text(f'[trial]\nparticipant = "P07"\n[trial.schedule]\n{text}\n')

    with pytest.raises(SafeGapError, match=cause):
        load_config(path)


def test_the_baseline_is_silent_and_dark_but_logs_what_would_have_sounded():
    drive = list(samples(90, 90, lambda t: 12 if t < 80 else max(3, 40 - 10 * (t - 82))))
    muting = [Press(0, "mute"), *drive]
    warned = list(run_drive(Start(0, phase="warnings"), drive, Settings(), None))
    quiet = list(run_drive(Start(0, phase="baseline"), muting, Settings(), None))

    given = [(a.t_ns, a.kind) for a in only(Alert, warned) if a.sounded]
    assert {kind for _, kind in given} == {"headway", "collision"}
    assert [(a.t_ns, a.kind) for a in only(Alert, quiet) if a.silenced] == given
    assert only(Display, quiet) == []
    assert not any(alert.sounded for alert in only(Alert, quiet))
    assert quiet[-1].alerts_silenced == warned[-1].alerts_sounded


def test_a_live_unit_changes_phase_only_between_trips(tmp_path):
    ignition = tmp_path / "ignition"
    ignition.write_text("1")
    today = datetime.now(UTC).date()
    tables = {
        "power": {"ignition_file": "ignition", "off_request": "off"},
        "trial": {"participant": "P07"},
        "trial.schedule": {"baseline": today - timedelta(9), "warnings": today + timedelta(9)},
    }
    sooner = FleetSchedule("P07", 1, Schedule(today - timedelta(9), today - timedelta(2)))
    with live_unit(tmp_path, following(0, 5), ["obd", "range", "gps"], **tables) as unit:
        unit.wait_for(lambda: unit.is_ok("obd", "lidar") and unit.now.time_s > 3.5)
        unit.wait_for((tmp_path / "log/trusted-time.json").exists)
        take_fleet_schedule(tmp_path / "log", sooner)
        taken_s = unit.now.time_s
        unit.wait_for(lambda: unit.now.time_s > taken_s + 1)
        ignition.write_text("0")
        unit.wait_for(lambda: only(Summary, unit.events))
        in_baseline, ended_s = unit.pin_changes(), time.monotonic()
        unit.wait_for(lambda: time.monotonic() > ended_s + 3)
        ignition.write_text("1")
        unit.wait_for(unit.pin_changes)

    assert in_baseline == []
    assert [read_trip_log(log).start.phase for log in unit.trip_logs()] == ["baseline", "warnings"]
