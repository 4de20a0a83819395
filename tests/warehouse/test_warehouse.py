import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pyarrow.parquet as pq
import pytest
from warehouse.stores import made_up, trips_of

from edge_app.errors import SafeGapError
from fleet_app.tables.schema import SCHEMAS
from fleet_app.warehouse import parts, writer
from fleet_app.warehouse.warehouse import Warehouse


def part_folders(warehouse):
    return list(warehouse.folder.glob("part-*"))


def test_an_empty_store_has_every_table(warehouse):
    for name, schema in SCHEMAS.items():
        assert warehouse.arrow(f'FROM "{name}"').column_names == schema.names
    assert warehouse.trip("none") is None


def test_ends_are_hidden_unless_asked_for(warehouse):
    warehouse.add([made_up("a"), made_up("b")])
    for shown, wanted in ((False, [None, 50, 50]), (True, [50, 50, 50])):
        sql = "SELECT latitude FROM rows WHERE trip = ? ORDER BY time_s"
        assert warehouse.arrow(sql, ["a"], show_ends=shown)["latitude"].to_pylist() == wanted
        assert warehouse.trip("a", shown).rows["latitude"].to_pylist() == wanted
        with warehouse.batches(sql, ["a"], shown) as batches:
            assert batches.read_all()["latitude"].to_pylist() == wanted
    assert warehouse.query("FROM alerts WHERE longitude > 0") == []


def test_parts_stay_few_and_keep_their_units_while_readers_see_whole_trips(warehouse):
    def feed():
        for number in range(30):
            warehouse.add([made_up(f"{number:02d}")])

    sql = "SELECT (SELECT count(*) FROM trips) AS trips, (SELECT count(*) FROM rows) AS seconds"
    reader = Warehouse(warehouse.root)
    with ThreadPoolExecutor(1) as threads:
        feeding = threads.submit(feed)
        while not feeding.done():
            (seen,) = reader.query(sql)
            assert seen["seconds"] == 3 * seen["trips"]
        feeding.result()
    warehouse.remove([])
    assert trips_of(warehouse) == [f"{number:02d}" for number in range(30)]
    assert len(part_folders(warehouse)) <= 6
    for folder in part_folders(warehouse):
        schema = pq.read_schema(folder / "rows.parquet")
        assert schema.field("speed_kmh").metadata[b"unit"] == b"km/h"
        assert b"safegap_format_version" in schema.metadata


def test_a_year_of_single_trips_leaves_few_parts_for_little_rewriting():
    rng, sizes, rewritten = Random(0), {}, 0
    for number in range(40_000):
        sizes[number] = rng.randrange(100, 3000)
        while due := parts.due_for_merging(sizes):
            sizes[due[0]] = sum(sizes.pop(name) for name in due)
            rewritten += sizes[due[0]]
        assert len(sizes) <= 20 + 2 * sum(sizes.values()) / parts.MAX_PART_ROWS
    assert max(sizes.values()) <= parts.MAX_PART_ROWS
    assert rewritten < 10 * sum(sizes.values())


def test_a_trip_is_found_across_row_groups(warehouse, monkeypatch):
    monkeypatch.setattr(parts, "GROUP_ROWS", 4)
    warehouse.add([made_up("a"), made_up("b", seconds=30), made_up("c")])
    assert warehouse.trip("b", show_ends=True) == made_up("b", seconds=30)


def test_a_long_read_outlives_the_merging_of_its_parts(warehouse):
    warehouse.add([made_up("a")])
    with warehouse.batches("FROM rows") as batches:
        (first,) = part_folders(warehouse)
        warehouse.add([made_up("a", seconds=5)])
        assert first.exists()
        assert len(batches.read_all()) == 3
    assert len(warehouse.query("FROM rows")) == 5


def test_removal_leaves_nothing_in_any_file(warehouse):
    warehouse.add([made_up("gone", "Ann"), made_up("kept", "Bob")])
    warehouse.add([made_up("alone", "Ann")])
    version = warehouse.version()
    warehouse.remove(source["trip"] for source in warehouse.sources("Ann"))
    assert warehouse.version() != version
    assert [source["trip"] for source in warehouse.sources()] == ["kept"]
    files = list(warehouse.folder.rglob("*.parquet"))
    assert len(files) == len(SCHEMAS)
    for path in files:
        assert set(pq.ParquetFile(path).read()["participant"].to_pylist()) == {"Bob"}


def test_a_kill_at_any_step_leaves_the_change_done_or_undone(warehouse, tmp_path, monkeypatch):
    """A copy of the store at each step is what a kill there would leave."""
    for name in "abc":
        warehouse.add([made_up(name)])
    copies = []

    def copying(step):
        def run(path):
            if path.is_dir():
                copies.append(shutil.copytree(warehouse.root, tmp_path / str(len(copies))))
            step(path)

        return run

    with monkeypatch.context() as patch:
        patch.setattr(parts, "sync_path", copying(parts.sync_path))
        patch.setattr(writer.shutil, "rmtree", copying(shutil.rmtree))
        warehouse.add([made_up("d")])  # The fourth part sets off a merge.
    seen = set()
    for copy in map(Warehouse, copies):
        copy.remove([])
        trips = trips_of(copy)
        seen.add("".join(trips))
        assert [source["trip"] for source in copy.sources()] == trips
        assert len(copy.query("FROM rows")) == 3 * len(trips)
        assert len(part_folders(copy)) == len(writer.live_parts(copy.registry))
    assert seen == {"abc", "abcd"}


def test_query_prints_a_table_or_json_and_only_reads(warehouse, fleet):
    warehouse.add([made_up("a", "[red]\x1b[2J")])
    assert "[red]?[2J" in fleet("query", "SELECT participant FROM trips").stdout
    assert "distance_km" in fleet("query", "FROM trips").stdout
    sql = "SELECT count(latitude) AS n, sum(time_s) AS s FROM rows"
    assert json.loads(fleet("query", sql, "--json").stdout) == [{"n": 2, "s": 3}]
    assert json.loads(fleet("query", sql, "--json", "--show-ends").stdout)[0]["n"] == 3
    for sql, words in (("SELECT speed FROM rows", "speed_kmh"), ("DROP VIEW rows", "only reads")):
        with pytest.raises(SafeGapError, match=words):
            fleet("query", sql)
