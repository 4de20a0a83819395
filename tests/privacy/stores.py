"""A small store with every kind of personal data in it, and a search of all of its bytes."""

import json
from datetime import UTC, datetime, timedelta

import pyarrow.parquet as pq
from click.testing import CliRunner

from edge_app.config import load_config
from edge_app.upload.protocol import sha256_of
from fleet_app.fleet_command import fleet
from fleet_app.receiver.heartbeats import record_heartbeat
from fleet_app.receiver.placements import end_placement
from fleet_app.receiver.registry import Registry
from fleet_app.receiver.store import Store
from fleet_app.roster.configs import Configs
from fleet_app.roster.kit import make_kit
from fleet_app.simulation.trips import Journey, simulate_trip
from fleet_app.trial.links import link_path
from fleet_app.warehouse.ingest import ingest_pending
from fleet_app.warehouse.warehouse import Warehouse

NOW = datetime.now(UTC)
# Three have had one unit in turn, and each code is the start of no other.
EARLIER, THEM, LATER, OTHER = "Pearlier1", "Pthem2", "Plater3", "Pother4"
HEADER = "unit,vehicle,participant,consent_version,baseline,warnings,feedback,gamification\n"
AGES_DAYS = {EARLIER: [100], THEM: [50, 40], LATER: [10], OTHER: [60, 5]}


class Desk:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "store"
        self.registry = Registry(self.root, create=True)
        self.warehouse = Warehouse(self.root)

    def run(self, *args, answer=None):
        words = [*map(str, args), "--store", str(self.root)]
        return CliRunner().invoke(fleet, words, answer, catch_exceptions=False)

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)

    def enrol(self, unit, who):
        roster, template = self.folder / "roster.csv", self.folder / "template.toml"
        template.write_text("[obd]\n[range]\nultrasonics = 0\n[gps]\n")
        roster.write_text(f"{HEADER}{unit},V-of-{who},{who},v1,2020-01-01,2020-02-01,,\n")
        configs = Configs("http://127.0.0.1:8470", None, template)
        make_kit(roster, self.root, self.folder / f"kit-{who}", configs)
        return self.registry.holder(self.token(who))

    def token(self, who):
        return next(self.folder.glob(f"kit-{who}/units/*/token")).read_text().strip()

    def card(self, who):
        return sorted((self.folder / f"card-{who}").iterdir())

    def send(self, holder, name, data):
        store, facts = Store(self.root, self.registry), (holder, name, sha256_of(data), len(data))
        with store.locked(holder.unit):
            if not store.holds(*facts):
                store.add(*facts, [data])

    def marks(self, who):
        """Whatever would show that a store has held something of theirs."""
        logs = self.card(who)
        middles = [log.read_bytes()[600:640] for log in logs]
        return [who.encode(), *(log.stem.encode() for log in logs), *middles]

    def traces(self, marks, folder=None):
        folder = folder or self.root
        return sorted(
            (str(path.relative_to(folder)), mark)
            for path, data in contents(folder)
            for mark in marks
            if mark in data
        )

    def ledger(self, who):
        return next(row for row in self.json("ledger")["units"] if row["participant"] == who)

    def snapshot(self, who):
        """All of someone's data, as their export has it, but for where the tables keep it."""
        out = self.folder / f"snapshot-{len([*self.folder.glob('snapshot-*')])}"
        self.run("export", "--out", out, "--participant", who, "--show-ends")
        return {
            str(path.relative_to(out)): sorted(
                line for line in path.read_bytes().splitlines() if b'"part":' not in line
            )
            for path in out.rglob("*")
            if path.is_file() and path.name != "README.txt"
        }


def contents(folder):
    for path in folder.rglob("*"):
        data = str(path.relative_to(folder)).encode()
        if path.is_file() and not path.name.endswith("-shm"):  # Closing it would drop our locks.
            data += path.read_bytes()
        if path.suffix == ".parquet":
            table = pq.read_table(path)
            texts = (column.unique() for column in table.columns if column.type == "string")
            data += repr([text.to_pylist() for text in texts]).encode()
        yield path, data


def fill(folder):
    desk = Desk(folder)
    for index, (who, ages_days) in enumerate(AGES_DAYS.items()):
        unit = "car-2" if who == OTHER else "car-1"
        holder, card = desk.enrol(unit, who), folder / f"card-{who}"
        config = load_config(folder / f"kit-{who}/units/{unit}/config.toml")
        card.mkdir()
        for number, age_days in enumerate(ages_days, 1):
            log = card / f"{unit}-{number:06d}-{index}{number}abcdef.mcap"
            journey = Journey(seed=(index, number), start_utc=NOW - timedelta(age_days))
            simulate_trip(log, journey, config)
            desk.send(holder, log.name, log.read_bytes())
        if who == THEM:
            _add_mishaps(desk, holder, card)
        said = {"last_trip_number": len(desk.card(who)), "records": {"handover": {"for": who}}}
        record_heartbeat(desk.registry, holder, json.dumps(said).encode(), "network")
        link_path(desk.registry, who)
        if who in (EARLIER, THEM):
            with desk.registry.transaction() as db:
                end_placement(db, holder.placement, "released")
    ingest_pending(desk.root)
    return desk


def _add_mishaps(desk, holder, card):
    first = desk.card(THEM)[0]
    (desk.root / "trips/car-1" / first.name).write_bytes(first.read_bytes()[:-9])
    desk.send(holder, first.name, first.read_bytes())  # The rotten copy is set aside.
    damaged = card / "car-1-000003-dadadada.mcap"
    damaged.write_bytes(f"damaged, of {THEM} ".encode() * 50)
    desk.send(holder, damaged.name, damaged.read_bytes())
    (desk.root / "incoming/car-1" / ("0" * 64)).write_bytes(first.read_bytes()[:5000])
    (desk.root / "incoming/cut.partial").write_bytes(first.read_bytes()[:5000])
