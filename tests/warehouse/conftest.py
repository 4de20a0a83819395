from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from edge_app.config import Config, RangeConfig
from edge_app.core.engine import Engine
from edge_app.core.samples import Gap, Press, Speed, Start
from edge_app.core.settings import Warnings
from edge_app.core.units import SECOND_NS
from edge_app.drives.trip_log_records import End
from edge_app.drives.trip_log_writer import TripWriter
from fleet_app.fleet_command import fleet as fleet_command
from fleet_app.receiver.registry import Registry
from fleet_app.warehouse import pool
from fleet_app.warehouse.warehouse import Warehouse


@pytest.fixture
def root(tmp_path):
    path = tmp_path / "it's [a] store=1"  # Each of these marks means something to DuckDB.
    Registry(path, create=True)
    return path


@pytest.fixture
def warehouse(root):
    return Warehouse(root)


@pytest.fixture
def in_process(monkeypatch):
    """Saves the second that worker processes take to start."""

    @contextmanager
    def threads(size):
        with ThreadPoolExecutor(size) as executor:
            yield pool.Workers(executor, size, ())

    monkeypatch.setattr(pool, "_here", threads)


@pytest.fixture
def fleet(root, in_process):
    def run(*args):
        words = [*map(str, args), "--store", str(root)]
        return CliRunner().invoke(fleet_command, words, catch_exceptions=False)

    return run


@pytest.fixture
def log(tmp_path):
    """The bytes of a 40 s trip at 72 km/h, 0.5 s behind a car, with a chunk each second."""

    def record(phase=None, marks_wrong=False, config=None, **warnings):
        path = tmp_path / "recorded.mcap"
        config = config or Config(range=RangeConfig(), warnings=Warnings(**warnings))
        start = Start(0, ("obd", "lidar"), phase=phase)
        engine, writer = Engine(start, config, None), TripWriter.create(path, config, None)
        writer.write(start)
        for step in range(401):
            t_ns = step * SECOND_NS // 10
            press = [Press(t_ns, "wrong")] if marks_wrong and step == 200 else []
            for sample in (Speed(t_ns, "obd", 72.0), Gap(t_ns, "lidar", 10.0), *press):
                writer.write(sample, *engine.step(sample))
            if step % 10 == 0:
                writer.sync()
        writer.write(*engine.finish(), End(t_ns, "parked"))
        writer.seal()
        data = path.read_bytes()
        path.unlink()
        return data

    return record
