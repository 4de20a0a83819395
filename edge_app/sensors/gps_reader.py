"""Listens to the GPS receiver, and looks its positions up in the map. It never writes to it."""

import select
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import serial

from edge_app.config import GpsConfig, MapConfig
from edge_app.core.samples import Note, Sample
from edge_app.core.units import SECOND_NS
from edge_app.sensors.device import DeviceError
from edge_app.sensors.nmea import PATIENCE_NS, NmeaDecoder
from edge_app.speed_map.limits import MapLimits
from edge_app.speed_map.roads import MapError

REPORT_EVERY_NS = 700_000_000
# A UART hands over a few bytes at a time. Letting them gather saves hundreds of wake-ups a second.
GATHER_S = 0.05
READ_BYTES = 4096
# With a limit added to each, a backlog's JSON still fits what a pipe takes in one piece.
SAMPLES_PER_LIST = 9


def read(config: GpsConfig, map_config: MapConfig | None) -> Iterator[list[Sample]]:
    with closing(_listen(config)) as batches:
        if map_config is not None:
            try:
                limits = MapLimits(Path(map_config.file))
            except MapError as error:
                yield [Note(time.monotonic_ns(), "map", str(error))]
            else:
                with closing(limits):
                    for samples in batches:
                        yield list(limits.add_to(samples))
        yield from batches


def _listen(config: GpsConfig) -> Generator[list[Sample], None, None]:
    decoder = NmeaDecoder()
    with serial.Serial(config.port, config.baud, timeout=0) as port:
        heard_ns = reported_ns = time.monotonic_ns()
        while True:
            wait_ns = max(0, reported_ns + REPORT_EVERY_NS - time.monotonic_ns())
            data = b""
            if select.select([port], [], [], wait_ns / SECOND_NS)[0]:
                time.sleep(GATHER_S)
                data = port.read(READ_BYTES)
            t_ns = time.monotonic_ns()
            if data:
                heard_ns = t_ns
            elif t_ns - heard_ns > PATIENCE_NS:  # Opening it again revives a stalled USB port.
                raise DeviceError(f"{config.port} is silent; check the receiver's cable and power")
            samples = decoder.feed(data, t_ns) if data else []
            if not decoder.knows_ages:
                samples = [sample for sample in samples if type(sample) is Note]
            if samples or t_ns - reported_ns >= REPORT_EVERY_NS:
                reported_ns = t_ns
                for first in range(0, len(samples) or 1, SAMPLES_PER_LIST):
                    yield samples[first : first + SAMPLES_PER_LIST]
