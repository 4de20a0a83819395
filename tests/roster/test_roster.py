"""From a CSV file to a kit, and the same again."""

import json
import random
import re
from datetime import date, timedelta
from pathlib import Path

import pytest

from edge_app.config import load_config
from edge_app.errors import SafeGapError
from fleet_app.receiver.heartbeats import take_farewell
from fleet_app.receiver.registry import Registry
from fleet_app.roster.configs import Configs
from fleet_app.roster.dates import parse_date
from fleet_app.roster.kit import make_kit
from fleet_app.roster.schedules import change_schedules, read_history
from fleet_app.roster.sheet import Mistakes

DOCS = Path(__file__).parents[2] / "docs"
URL = "https://fleet.example.org"
HEADER = "unit,vehicle,participant,consent_version,baseline,warnings,feedback,gamification"
ONE = "car-1,V1,P1,v2,2027-03-01,2027-03-29,,"
TWO = "car-2,V2,P2,v2,2027-03-02,2027-03-30,,"


class Desk:
    def __init__(self, folder):
        self.csv, self.store, self.kit = folder / "roster.csv", folder / "store", folder / "kit"

    def run(self, *lines, header=HEADER, **options):
        self.csv.write_text("\n".join([header, *lines]) + "\n")
        steps, self.notes = make_kit(
            self.csv, self.store, self.kit, Configs(URL, None, None), **options
        )
        return steps

    def mistakes(self, *lines, **options):
        before = self.written()
        with pytest.raises(Mistakes) as raised:
            self.run(*lines, **options)
        assert self.written() == before
        return raised.value.found

    def written(self):
        files = {path: path.read_bytes() for path in self.kit.rglob("*") if path.is_file()}
        return files, self.store.exists() and read_history(Registry(self.store), ())

    def config(self, unit):
        return load_config(self.kit / "units" / unit / "config.toml")

    def token(self, unit):
        return (self.kit / "units" / unit / "token").read_text().strip()

    def deinstall(self, unit):
        registry = Registry(self.store)
        take_farewell(registry, registry.holder(self.token(unit)), b'{"last_trip_number":0}', "usb")


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_the_example_in_the_docs_makes_a_kit(desk, safegap, tmp_path):
    desk.csv.write_text(re.search(r"```csv\n(.*?)```", (DOCS / "roster.md").read_text(), re.S)[1])
    (tmp_path / "camera.toml").write_text("[mobileye]\n[gps]\n")
    options = "--url", URL, "--out", desk.kit, "--store", desk.store, "--json"

    done = safegap("fleet", "roster", desk.csv, *options)

    assert [unit["state"] for unit in json.loads(done.stdout)["units"]] == ["new"] * 3
    first = desk.config("car-01")
    assert (first.trial.participant, first.trial.schedule.warnings) == ("P001", date(2027, 3, 29))
    assert (first.obd.port, first.obd.bluetooth) == ("/dev/rfcomm0", "00:1D:A5:68:98:8B")
    assert [zone.radius_m for zone in first.privacy.zones] == [300, 500]
    assert (first.log.dir, first.upload.url) == ("/var/lib/safegap", URL)
    assert desk.config("car-02").obd.port == "/dev/ttyUSB0"
    assert desk.config("car-03").sensors() == ("mobileye", "gps")
    assert Registry(desk.store).holder(desk.token("car-02")).unit == "car-02"
    assert all(f.stat().st_mode & 0o77 == 0 for f in desk.kit.glob("units/*/*"))


def test_the_default_template_is_the_unit_of_the_wiring_page(desk, tmp_path):
    page = tmp_path / "page.toml"
    page.write_text(re.search(r"```toml\n(.*?)```", (DOCS / "wiring.md").read_text(), re.S)[1])
    desk.run(ONE)

    assert desk.config("car-1").sensors() == load_config(page).sensors()


def test_a_spreadsheets_file_gives_the_same_config(desk):
    desk.run(ONE)
    clean = desk.config("car-1")
    header = "\ufeffTrial;;\r\n\r\nUnit ID;Car;Participant;Consent version;Baseline start;"
    row = ' car-1 ;"V1";P1;v2;1/3/2027;29.03.2027 00:00;;;'

    steps = desk.run(";;;;", row, header=f"{header}WARNINGS;Feedback;Gamification;")

    assert (steps[0].state, desk.config("car-1")) == ("unchanged", clean)


def test_no_spelling_of_a_date_is_misread():
    dice = random.Random(7)
    plain = ["%Y-%m-%d", "%Y/%m/%d 00:00:00", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %B %Y"]
    for _ in range(300):
        day = date(2025, 1, 1) + timedelta(dice.randrange(2000))
        assert parse_date(day.strftime(dice.choice(plain)), None) == day
        for order, spelling in (("dmy", "%d/%m/%Y"), ("mdy", "%m/%d/%y 12:00 AM")):
            text = day.strftime(spelling)
            assert parse_date(text, order) == day
            if day.day > 12 or day.day == day.month:
                assert parse_date(text, None) == day
            else:
                with pytest.raises(ValueError, match="day or month first"):
                    parse_date(text, None)


def test_the_order_of_day_and_month_needs_proof(desk):
    unsure = "car-1,V1,P1,v2,01/03/2027,,,"
    assert desk.mistakes(unsure)[0].startswith("row 2, baseline: '01/03/2027' may be day or month")
    both = desk.mistakes("car-2,V2,P2,v2,13/03/2027,03/14/2027,,")
    assert "row 2, warnings: it has the month first" in both[0]

    desk.run(unsure, order="mdy")
    assert desk.config("car-1").trial.schedule.baseline == date(2027, 1, 3)


def test_every_mistake_is_named_and_nothing_is_written(desk):
    found = desk.mistakes(
        f"{ONE},,,",
        "CAR-1,V2,P2,v2,2027-03-01,,,,,,",
        "car 3,WVWZZZ1JZXW000001,Jane Doe,,2027-02-30,,,,Mars,,",
        "car-4,V4,jane1@example.org,v2,2027-03-01,2027-02-01,,,,50 5,",
        "car-5,V5,P5,v2,2027-03-01,,,,,50.1 5.1 3,",
        "car-6,V6,P6,v2,2027-03-01,,,,,,absent.toml",
        "car-7,V7",
        header=f"{HEADER},timezone,private_zones,template",
    )

    assert [line.partition(":")[0] for line in found] == [
        "row 3, unit",
        *(f"row 4, {c}" for c in ("unit", "vehicle", "participant", "consent_version")),
        *("row 4, baseline", "row 4, timezone"),
        *("row 5, participant", "row 5, private_zones", "row 5, warnings"),
        *("row 6", "row 7", "row 8"),
    ]
    assert not re.search("(?i)jane|WVW", "".join(found))
    assert not desk.store.exists()


@pytest.mark.parametrize("column", ["privat zones", "home latitude", "time zon", "bluetoth"])
def test_a_misspelt_column_is_not_passed_over(desk, column):
    assert "unknown column" in desk.mistakes(f"{ONE},x", header=f"{HEADER},{column}")[0]


def test_names_go_nowhere_and_zones_into_the_kit_only(desk):
    header = f"{HEADER},Driver name,E-mail,VIN,Private zone 1"
    desk.run(f"{ONE},Jane Doe,jane@example.org,WVWZZZ1JZXW000001,50.93071 5.33781", header=header)

    kit, store = (
        b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
        for folder in (desk.kit, desk.store)
    )
    assert not re.search(rb"(?i)jane|WVWZZZ", kit + store)
    assert (b"50.93071" in kit, b"50.93071" in store) == (True, False)
    assert desk.token("car-1").encode() not in store
    assert desk.notes == ["Not read, and carried nowhere: driver_name, e_mail, vin."]


def test_a_rerun_keeps_tokens_and_says_what_changed(desk):
    desk.run(ONE, TWO)
    before, token = desk.written(), desk.token("car-2")
    assert [step.state for step in desk.run(ONE, TWO)] == ["unchanged"] * 2
    assert desk.written() == before

    steps = desk.run(ONE, TWO.replace("03-30", "04-06"))

    assert [step.changes for step in steps] == [[], ["warnings 2027-03-30 -> 2027-04-06"]]
    assert (desk.token("car-2"), desk.config("car-2").trial.revision) == (token, 2)


def test_a_kit_made_anew_leaves_the_installed_token_working(desk, tmp_path):
    desk.run(ONE)
    first, desk.kit = desk.token("car-1"), tmp_path / "second"
    desk.run(ONE)

    assert not any(Registry(desk.store).holder(t).revoked for t in (first, desk.token("car-1")))
    desk.store = tmp_path / "wrong"
    assert "from another store" in desk.mistakes(ONE)[0]


def test_an_old_roster_does_not_undo_a_new_date(desk):
    desk.run(ONE)
    change_schedules(Registry(desk.store), ["car-1"], {"warnings": date(2027, 4, 5)})

    desk.run(ONE.replace(",v2,", ",v3,"))

    trial = desk.config("car-1").trial
    assert (trial.schedule.warnings, trial.consent_version) == (date(2027, 4, 5), "v3")


def test_one_bad_schedule_changes_none(desk):
    desk.run(ONE, TWO)
    before = desk.written()

    with pytest.raises(SafeGapError, match="car-2, warnings: 2027-03-01 is before baseline"):
        change_schedules(Registry(desk.store), (), {"warnings": date(2027, 3, 1)})
    assert desk.written() == before


def test_a_unit_passes_on_only_after_its_deinstall(desk):
    desk.run(ONE)
    old, successor = desk.token("car-1"), "car-1,V9,P9,v3,2027-09-01,,,"
    assert "P1 still has car-1" in desk.mistakes(successor)[0]
    desk.deinstall("car-1")

    assert [step.state for step in desk.run(ONE)] == ["ended"]
    assert not (desk.kit / "units/car-1").exists()
    assert [step.state for step in desk.run(ONE, successor)] == ["ended", "new"]

    registry = Registry(desk.store)
    assert [registry.holder(token).revoked for token in (old, desk.token("car-1"))] == [True, False]
    assert [
        (row["participant"], row["consent_version"], row["baseline"], row["ended_how"])
        for row in read_history(registry, ["car-1"])
    ] == [("P1", "v2", "2027-03-01", "de-installed"), ("P9", "v3", "2027-09-01", None)]
    desk.deinstall("car-1")
    assert desk.run(ONE, again=["car-1"])[0].state == "new"


def test_a_url_that_the_unit_would_refuse_is_refused_at_the_desk():
    with pytest.raises(SafeGapError, match="--url is plain HTTP"):
        Configs("http://fleet.example.org", None, None)


def test_a_templates_map_and_model_travel_in_the_kit(tmp_path):
    desk = Desk(tmp_path)
    (tmp_path / "trained").mkdir()
    (tmp_path / "trained/manifest.json").write_text("{}")
    (tmp_path / "region.map").write_text("roads")
    template = '[gps]\nport = "gps.tty"\n[map]\nfile = "region.map"\n[model]\ndir = "trained"\n'
    (tmp_path / "mapped.toml").write_text(template)

    desk.run(f"{ONE},mapped.toml", header=f"{HEADER},template")

    config = desk.config("car-1")
    assert Path(config.map.file).is_relative_to(desk.kit)
    assert Path(config.map.file).read_text() == "roads"
    assert Path(config.model.dir, "manifest.json").read_text() == "{}"
    assert config.gps.port == str(tmp_path / "gps.tty")
