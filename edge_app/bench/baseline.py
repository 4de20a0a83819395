"""The obvious build of the unit's job: one process, with a thread for each thing that blocks.

It has the unit's engine, decoders, model, log format and sender, so only the structure differs.
Nothing imports this module: python-obd is GPL, so it too runs only as a process of its own.
"""

import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

import obd
import serial

from edge_app.config import Config, RangeConfig, load_config
from edge_app.core.power.trips import Trips
from edge_app.core.samples import Sample, Speed, Start, Tick
from edge_app.core.units import SECOND_NS
from edge_app.drives.trip_log_writer import TripWriter
from edge_app.model import load_model
from edge_app.sensors import button_reader, gps_reader, mobileye_reader, mpu6050_reader
from edge_app.sensors.device import DeviceError
from edge_app.sensors.range_link import RangeDecoder
from edge_app.unit.pins import Pins, open_pins
from edge_app.unit.signaller import Signaller
from edge_app.unit.trip_store import trip_name, trips_dir
from edge_app.upload.backoff import Backoff
from edge_app.upload.link import Link, read_token, token_path
from edge_app.upload.protocol import signing_key
from edge_app.upload.schedule import watch
from edge_app.upload.sender import Sender
from firmware_bridge.frame import BAUD, FRAME_BYTES

TICK_S = 0.1
SYNC_PERIOD_S = 0.8
RETRY_S = 0.25


class Baseline:
    def __init__(self, config: Config, pins: Pins) -> None:
        self._config, self._pins = config, pins
        self._log_dir = Path(config.log.dir)
        self._model = load_model(config)
        self._signaller = Signaller(pins)
        self._records: list[Any] = []
        self._lock = Lock()
        start = Start(time.monotonic_ns(), config.sensors())
        self._trips = Trips(start, config, config.power, self._model.classify, self._records)
        self.stop = Event()
        self.disk_answers = Event()
        self.disk_answers.set()

    def run(self) -> None:
        logger = Thread(target=self._log)
        logger.start()
        jobs: list[Callable[[], None]] = [partial(self._follow, r) for r in _readers(self._config)]
        for job in (*jobs, self._poll_speed, self._upload):
            Thread(target=job, daemon=True).start()
        try:
            while not self.stop.is_set():
                self._step([Tick(time.monotonic_ns())])
                with self._lock:
                    due_ns = self._signaller.advance(now_ns := time.monotonic_ns())
                    self._pins.flush()
                time.sleep(min(TICK_S, (due_ns - now_ns) / SECOND_NS))
        finally:
            self.stop.set()
            self.disk_answers.set()
            logger.join()

    def _step(self, samples: Iterable[Sample]) -> None:
        with self._lock:
            for sample in samples:
                if self._trips.step(sample) and (engine := self._trips.engine):
                    self._signaller.show(engine.display, time.monotonic_ns())

    def _follow(self, reader: Callable[[], Iterator[list[Sample]]]) -> None:
        while True:
            try:
                for samples in reader():
                    self._step(samples)
            except (OSError, DeviceError):
                time.sleep(RETRY_S)

    def _poll_speed(self) -> None:
        """In a thread, so that the other sensors do not wait for the adapter to connect."""

        def on_speed(response: Any) -> None:
            if not response.is_null():
                self._step([Speed(time.monotonic_ns(), "obd", float(response.value.magnitude))])

        if self._config.obd:
            connection = obd.Async(self._config.obd.port)
            connection.watch(obd.commands.SPEED, on_speed)
            connection.start()

    def _log(self) -> None:
        folder = trips_dir(self._log_dir)
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / trip_name(self._config.unit.id, 1)
        writer = TripWriter.create(path, self._config, self._model.sha256)
        while not self.stop.wait(SYNC_PERIOD_S):
            with self._lock:
                writer.write(*self._records)
                self._records.clear()
            writer.sync()
            self.disk_answers.wait()
        with self._lock:
            self._trips.end()
            writer.write(*self._records)
        writer.seal()

    def _upload(self) -> None:
        if settings := self._config.upload:
            unit, token = self._config.unit.id, read_token(token_path(self._config))

            def new_sender() -> Sender:
                link = Link(settings.url, unit, token)
                return Sender(self._log_dir, unit, signing_key(token), link, self.stop, Backoff())

            watch(new_sender, self._log_dir, self.stop, lambda report: None)


def _readers(config: Config) -> Iterator[Callable[[], Iterator[list[Sample]]]]:
    if config.range:
        yield partial(_read_range, config.range)
    if config.imu:
        yield partial(mpu6050_reader.read, config.imu, "imu")
    if config.steering_imu:
        yield partial(mpu6050_reader.read, config.steering_imu, "steering_imu")
    if config.mobileye:
        yield partial(mobileye_reader.read, config.mobileye)
    if config.gps:
        yield partial(gps_reader.read, config.gps, config.map)
    if config.buttons:
        yield partial(button_reader.read, config.buttons)


def _read_range(config: RangeConfig) -> Iterator[list[Sample]]:
    decoder = RangeDecoder(config.lidar_reach_m, config.ultrasonics)
    with serial.Serial(config.port, BAUD) as port:
        while True:
            yield decoder.feed(port.read(FRAME_BYTES), time.monotonic_ns())


def main() -> None:
    config = load_config(Path(sys.argv[1]))
    with closing(open_pins(config.outputs)) as pins:
        baseline = Baseline(config, pins)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # No thread can be frozen from outside, so these stand in for a sync that does not return.
        signal.signal(signal.SIGUSR1, lambda *_: baseline.disk_answers.clear())
        signal.signal(signal.SIGUSR2, lambda *_: baseline.disk_answers.set())
        with suppress(KeyboardInterrupt):
            baseline.run()


if __name__ == "__main__":
    main()
