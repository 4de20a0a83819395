"""Notices the car being driven while a technician's command, left waiting, has the unit's pins."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from threading import Event, Thread

from edge_app.config import Config
from edge_app.core.power.movement import SpeedMovement
from edge_app.core.samples import Position, Speed
from edge_app.unit.inputs import Inputs

PERIOD_S = 0.2
ROLLING_KMH = 5.0  # Up to here the car may be edging towards the board.


@contextmanager
def watching_for_drive_off(config: Config, on_drive_off: Callable[[], None]) -> Iterator[None]:
    """It takes the sensors that give speed."""
    done = Event()

    def watch() -> None:
        movement = SpeedMovement()
        speed_sources = Config(obd=config.obd, gps=config.gps, mobileye=config.mobileye)
        with closing(Inputs(speed_sources)) as inputs:
            while not done.is_set():
                for sample in inputs.wait(PERIOD_S):
                    if type(sample) is Position:
                        movement.add_position(sample)
                    elif type(sample) is Speed:
                        is_driven = movement.shows(sample) and sample.speed_kmh > ROLLING_KMH
                        if is_driven and not done.is_set():
                            done.set()
                            on_drive_off()

    thread = Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
