"""What travels beside the trips: schedules out, and records and private trips' numbers back."""

import json
from datetime import UTC, date, datetime

import msgspec

from edge_app.config import load_config
from edge_app.field.records import save_record
from edge_app.trial import current_schedule
from edge_app.unit.trip_store import changing_ledger
from edge_app.upload.heartbeat import take_schedule
from edge_app.upload.outbox import Report
from edge_app.upload.protocol import signing_key
from edge_app.upload.stick import SCHEDULE_NAME, STICK_FOLDER, exchange
from fleet_app.receiver.installs import read_installs
from fleet_app.receiver.ledger import read_ledger
from fleet_app.receiver.stick_import import import_stick, leave_schedules
from fleet_app.receiver.store import Store
from fleet_app.roster.schedules import change_schedules, read_schedules


def config_of(unit):
    return load_config(unit.folder / "config.toml")


def by_stick(receiver, unit, stick):
    key, trial = signing_key(unit.token), config_of(unit).trial
    report = exchange(unit.folder, unit.id, key, stick, lambda *progress: None, trial)
    assert not import_stick(Store(receiver.root, receiver.registry), stick).failed
    return report


def standing(receiver, unit):
    row = read_schedules(receiver.registry, [unit.id], datetime(2030, 1, 1, tzinfo=UTC))[0]
    return row["phase_due"], row["revision_held"], row["up_to_date"]


def test_a_new_date_reaches_the_unit_at_its_next_upload(receiver, enrolled, safegap):
    assert standing(receiver, enrolled) == ("baseline", None, None)
    enrolled.send(receiver.url, trial=config_of(enrolled).trial)
    change = "fleet", "schedule", enrolled.id, "--warnings", "2022-05-01", "--store", receiver.root
    assert "warnings 2098-01-01 -> 2022-05-01" in safegap(*change).stdout
    assert standing(receiver, enrolled) == ("warnings", 1, False)

    done = safegap("upload", "--config", enrolled.folder / "config.toml", "--json")

    assert json.loads(done.stdout)["schedule_taken"] == 2
    assert current_schedule(config_of(enrolled)).schedule.warnings == date(2022, 5, 1)
    assert standing(receiver, enrolled) == ("warnings", 2, True)


def test_a_new_date_travels_by_stick(receiver, enrolled, tmp_path):
    change_schedules(receiver.registry, [enrolled.id], {"warnings": date(2022, 5, 1)})

    assert [by_stick(receiver, enrolled, tmp_path).schedule_taken for _ in "ab"] == [None, 2]
    assert standing(receiver, enrolled) == ("warnings", 2, True)


def test_only_a_signed_newer_schedule_of_its_own_is_taken(receiver, enrolled, tmp_path):
    def issue(day):
        change_schedules(receiver.registry, [enrolled.id], {"warnings": date(2022, 5, day)})
        leave_schedules(receiver.registry, tmp_path)
        return (tmp_path / STICK_FOLDER / enrolled.id / SCHEDULE_NAME).read_bytes()

    own_key, own_trial = signing_key(enrolled.token), config_of(enrolled).trial

    def takes(news, key=own_key, trial=own_trial):
        return take_schedule(enrolled.folder, enrolled.id, key, trial, news, Report())

    older, newer = issue(1), issue(2)
    assert not takes(newer.replace(b"2022-05-02", b"2022-05-03"))
    assert not takes(newer, key=signing_key("another token"))
    assert not takes(newer, trial=msgspec.structs.replace(own_trial, participant="P99"))
    assert not takes(newer[:-9])
    assert takes(newer)
    assert not takes(older)
    assert current_schedule(config_of(enrolled)).schedule.warnings == date(2022, 5, 2)


def test_each_distinct_record_is_kept_once(receiver, enrolled, safegap, tmp_path):
    def doctor(verdict):
        checks = [{"check": "[/gps]\x1b", "verdict": verdict}]
        save_record(enrolled.folder, "doctor", {"result": verdict, "checks": checks})

    doctor("FAIL")
    enrolled.send(receiver.url)
    enrolled.send(receiver.url)
    doctor("WARN")
    save_record(enrolled.folder, "handover", {"consent_version": "v1"})
    by_stick(receiver, enrolled, tmp_path)

    row = next(row for row in read_installs(receiver.registry) if row["unit"] == enrolled.id)
    assert [r["record"].get("result") for r in row["records"]] == ["FAIL", "WARN", None]
    assert (row["calibration"], row["consent"]) == (None, "v1, but the roster has v2")
    shown = safegap("fleet", "installs", "--store", receiver.root, env={"COLUMNS": "250"})
    assert "WARN: [/gps]?" in shown.stdout


def test_a_private_trip_is_never_sent_and_is_not_missing(receiver, enrolled, tmp_path):
    enrolled.record(1)  # As if a power cut had left its file.
    public = enrolled.record(3)
    with changing_ledger(enrolled.folder) as ledger:
        ledger.private = [1]

    assert by_stick(receiver, enrolled, tmp_path).copied == [public.name]
    enrolled.send(receiver.url)

    assert list(receiver.stored(enrolled)) == [public.name]
    row = next(row for row in read_ledger(receiver.registry) if row["unit"] == enrolled.id)
    assert (row["private"], row["missing"], row["arrived"]) == ([[1, 1]], [[2, 2]], [[3, 3]])
