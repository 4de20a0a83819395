import threading

import pytest
from live import following

from edge_app.sim.stage import Stage


@pytest.fixture
def stage():
    """Its emulators run in the background, so that a real, blocking driver can run in the test."""
    stage, done = Stage(following(speed_kmh=50)), threading.Event()
    thread = threading.Thread(target=stage.run_until, args=[done.is_set])
    thread.start()
    yield stage
    done.set()
    thread.join()
