import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the recorded drives are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def safegap():
    def run(*args, **options):
        command = [sys.executable, "-m", "edge_app", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("soak"):
            item.add_marker(pytest.mark.timeout(7200))
