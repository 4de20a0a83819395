import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from privacy.stores import EARLIER, LATER, OTHER, THEM

from edge_app.errors import SafeGapError
from fleet_app.privacy import export
from fleet_app.tables.schema import SCHEMAS, TripTables


def read(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_every_table_comes_with_units_and_meanings_and_without_the_ends(desk, tmp_path):
    report = desk.json("export", "--out", out := tmp_path / "out")
    assert report["rows"] == {table: len(read(out / f"{table}.csv")) for table in SCHEMAS}
    assert report["rows"]["trips"] == 6
    assert "Trips that are set aside, and so in no table: 1." in report["notes"]
    places = [r for table in SCHEMAS for r in read(out / f"{table}.csv") if "near_end" in r]
    assert {r["latitude"] + r["longitude"] for r in places if r["near_end"] == "true"} == {""}
    assert any(row["latitude"] for row in places)
    columns = {(row["table"], row["column"]): row for row in read(out / "columns.csv")}
    assert [name for name, row in columns.items() if not row["description"]] == []
    assert columns["rows", "speed_kmh"]["unit"] == "km/h"
    assert all(path.stat().st_mode & 0o077 == 0 for path in (out, *out.rglob("*")))


def test_parquet_keeps_the_schema_and_can_show_the_ends(desk, tmp_path):
    options = "--format", "parquet", "--table", "rows", "--table", "Trips", "--show-ends"
    desk.run("export", "--out", out := tmp_path / "out", *options)
    assert {path.stem for path in out.glob("*.parquet")} == {"rows", "trips"}
    rows = pq.read_table(out / "rows.parquet")
    assert rows.schema.field("gap_m").metadata[b"unit"] == b"m"
    assert rows.filter(rows["near_end"])["latitude"].drop_null()
    assert pq.read_table(out / "trips.parquet").schema == SCHEMAS["trips"]


def test_a_participant_gets_all_of_theirs_no_secret_and_nothing_of_anyone_elses(desk, tmp_path):
    desk.run("export", "--out", out := tmp_path / "out", "--participant", THEM, "--show-ends")
    assert len(read(out / "trips.csv")) == 2
    for log in desk.card(THEM):  # The damaged one too.
        assert (out / "raw" / log.name).read_bytes() == log.read_bytes()
    records = {path.stem: json.loads(path.read_text()) for path in out.glob("records/*")}
    assert records.keys() >= {"placements", "heartbeats", "trips", "sources"}
    assert records["terms"][0]["consent_version"] == "v1"
    assert records["records"][0]["record"] == {"for": THEM}
    secrets = desk.registry.query(
        "SELECT secret FROM driver_links UNION SELECT sha256 FROM driver_links "
        "UNION SELECT sha256 FROM tokens UNION SELECT lower(hex(signing_key)) FROM tokens"
    )
    unwanted = [row["secret"].encode() for row in secrets]
    unwanted += [mark for who in (EARLIER, LATER, OTHER) for mark in desk.marks(who)[:2]]
    assert desk.traces(unwanted, out) == []
    assert all(path.stat().st_mode & 0o077 == 0 for path in out.rglob("*"))


def test_raw_logs_are_left_out_unless_the_ends_are_asked_for(desk, tmp_path):
    said = desk.run("export", "--out", out := tmp_path / "out", "--participant", THEM).stdout
    assert not (out / "raw").exists()
    for text in (said, (out / "README.txt").read_text()):
        assert "raw logs (3) are left out" in text


def test_a_lost_raw_file_is_named(desk, tmp_path):
    (desk.root / "trips/car-2" / (name := desk.card(OTHER)[0].name)).unlink()
    report = desk.json("export", "--out", tmp_path / "out", "--participant", OTHER, "--show-ends")
    assert report["raw_files"] == 1
    assert name in report["notes"][-1]


def test_a_name_that_is_a_formula_stays_text_and_can_be_erased(desk, tmp_path):
    tables = desk.warehouse.trip(desk.card(OTHER)[0].stem)
    for index, text in enumerate(("<script>", "=1+1")):  # The trip, then the participant.
        tables = [t.set_column(index, t.field(index), pa.repeat(text, len(t))) for t in tables]
    desk.warehouse.add([TripTables(*tables)])
    desk.run("export", "--out", out := tmp_path / "out", "--participant", "=1+1")
    assert {(r["trip"], r["participant"]) for r in read(out / "rows.csv")} == {
        ("<script>", "'=1+1")
    }
    desk.run("erase", "=1+1", "--yes")
    assert desk.traces([b"=1+1", b"<script>"]) == []


def test_an_export_is_whole_or_absent_and_overwrites_nothing(desk, tmp_path, monkeypatch):
    (taken := tmp_path / "exports/taken").mkdir(parents=True)
    (taken / "trips.csv").write_text("mine")
    new = tmp_path / "exports/new"
    for options, problem in (
        (("--out", taken), "is in use"),
        (("--out", desk.root / "out"), "is in the store"),
        (("--out", new, "--table", "tokens"), "no table 'tokens'"),
        (("--out", new, "--participant", ""), "nothing was exported"),
    ):
        with pytest.raises(SafeGapError, match=problem):
            desk.run("export", *options)
    (killed := new.with_name(".new.safegap-draft-abc")).mkdir()
    (killed / "rows.csv").write_text("half")
    monkeypatch.setattr(export, "_readme", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        desk.run("export", "--out", new)
    assert sorted(new.parent.rglob("*")) == [taken, taken / "trips.csv"]
    assert (taken / "trips.csv").read_text() == "mine"
