"""`safegap fleet demo`, as a user runs it."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from fleet_app.receiver.registry import Registry

COMMAND = [str(Path(sys.executable).with_name("safegap")), "fleet", "demo", "--no-open"]


@contextmanager
def demo(home):
    """Gives the printed links."""
    env = os.environ | {"HOME": str(home), "SAFEGAP_STORE": str(home / "real")}
    command = [*COMMAND, "--drivers", "1"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            links = []
            for line in process.stdout:
                links += re.findall(r"http://\S+/\S+", line)
                if "Ctrl-C" in line:
                    break
            yield links
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def refusal(*options):
    done = subprocess.run([*COMMAND, *options], capture_output=True, text=True, timeout=60)
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    return line


def test_it_opens_logged_in_reuses_its_store_and_leaves_the_real_one_alone(tmp_path):
    store, logs = tmp_path / ".cache/safegap-demo/1-drivers", []
    for _ in range(2):
        with demo(tmp_path) as (login, own), httpx.Client(trust_env=False, timeout=60) as client:
            assert client.get(own).status_code == 200
            overview = client.get(login, follow_redirects=True)
            assert (overview.status_code, overview.url.path) == (200, "/")
            assert "P001" in client.get(overview.url.join("/drivers")).text
        logs.append(sorted(store.glob("trips/*/*.mcap")))
    assert logs[0] == logs[1] != []
    assert not (tmp_path / "real").exists()
    assert "a demo of 1, not 2" in refusal("--store", str(store), "--drivers", "2")


@pytest.mark.parametrize("is_store", [True, False])
def test_other_data_is_refused(tmp_path, is_store):
    if is_store:
        Registry(tmp_path, create=True).add_token("car-07")
    (tmp_path / "notes.txt").write_text("mine")
    assert "other data" in refusal("--store", str(tmp_path))
    assert not (tmp_path / "trips").exists()
