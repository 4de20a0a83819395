"""A fleet delivers every trip once, through a bad network to a receiver that keeps dying."""

import json
import random
import re
import shutil
import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Lock

import psutil
import pytest
from upload.depot import S3_KEY, S3_SECRET, Receiver, sealed_environment, wait_for
from upload.network import forward, mock_server

from edge_app.errors import SafeGapError
from fleet_app.receiver.files import S3Files
from fleet_app.receiver.ledger import read_ledger

FAULTS = ("cut mid-body", "receipt lost", 500, 503, 429)


class BadNetwork:
    """Spoils about one request in six, and kills the receiver after given numbers of receipts."""

    def __init__(self, receiver, kill_after):
        self.receiver, self.kill_after = receiver, kill_after
        self.faults, self.requests, self.receipts = Counter(), 0, 0
        self.peak_bytes = 0
        self._lock = Lock()

    def __call__(self, request):
        with self._lock:
            self.requests += 1
            fault = {0: "cut mid-body", 7: 500, 13: 503, 21: 429}.get(self.requests % 29)
            if fault:
                self.faults[fault] += 1
        if isinstance(fault, int):
            return fault, {"Retry-After": "1"}, b""
        answer = forward(self.receiver.port, request, cut=bool(fault))
        if answer and b'"receipt"' in answer[2]:
            with self._lock:
                self.receipts += 1
                if self.receipts in self.kill_after:
                    self.note_memory()
                    self.faults["killed"] += 1
                    self.receiver.kill()
                    self.receiver.start()
                if self.receipts % 7 == 0:
                    self.faults["receipt lost"] += 1
                    return None
        return answer

    def note_memory(self):
        pid = self.receiver.process.pid
        status = Path(f"/proc/{pid}/status")
        size_bytes = psutil.Process(pid).memory_info().rss
        if status.exists():
            size_bytes = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) * 1024
        self.peak_bytes = max(self.peak_bytes, size_bytes)


def deliver(receiver, unit_count, trips_each, kills, stored, largest_bytes):
    sizes = random.Random(1)
    units = [receiver.unit(f"car-{index}") for index in range(unit_count)]
    for unit in units:
        for number in range(1, trips_each + 1):
            unit.record(number, sizes.randrange(100, 800_000))
    units[0].record(1, largest_bytes)
    total = unit_count * trips_each
    network = BadNetwork(receiver, {total * (k + 1) // (kills + 1) for k in range(kills)})

    with mock_server(network) as url, ThreadPoolExecutor(unit_count) as pool:
        start_s = time.monotonic()
        list(pool.map(lambda u: wait_for(lambda: not u.send(url).waiting, 90 + total / 4), units))
        took_s = time.monotonic() - start_s
    network.note_memory()

    assert all(network.faults[fault] for fault in FAULTS)
    assert network.faults["killed"] == kills
    for unit in units:
        assert stored(unit) == unit.trips()
        assert len(unit.receipted()) == trips_each
    ledger = read_ledger(receiver.registry)
    assert [(row["trips"], row["arrived"], row["missing"]) for row in ledger] == [
        (trips_each, [[1, trips_each]], [])
    ] * unit_count
    log = receiver.log.read_text()
    assert set(Counter(re.findall(r"received (\S+),", log)).values()) == {1}
    assert "Traceback" not in log
    assert not any(unit.token in log for unit in units)
    print(
        f"\n{total} trips, {sum(row['size_bytes'] for row in ledger) / 1e6:.0f} MB, "
        f"{total / took_s:.1f} trips/s, receiver's peak {network.peak_bytes / 1e6:.0f} MB, "
        f"{network.requests} requests, faults {dict(network.faults)}"
    )


@pytest.mark.parametrize(
    ("unit_count", "trips_each", "kills"),
    [(6, 5, 2), pytest.param(100, 20, 5, marks=pytest.mark.soak)],
)
def test_every_trip_reaches_a_folder_exactly_once(tmp_path, unit_count, trips_each, kills):
    with Receiver(tmp_path) as receiver:
        largest_bytes = 1_000_000 * unit_count
        deliver(receiver, unit_count, trips_each, kills, receiver.stored, largest_bytes)


@pytest.mark.parametrize(
    ("unit_count", "trips_each", "kills"),
    [(4, 5, 1), pytest.param(100, 20, 5, marks=pytest.mark.soak)],
)
def test_every_trip_reaches_s3_exactly_once(tmp_path, s3, unit_count, trips_each, kills):
    endpoint, client = s3
    with pytest.raises(SafeGapError, match="check the bucket"):
        S3Files(f"s3://no-such-bucket?endpoint={endpoint}")

    def stored(unit):
        listing = client.list_objects_v2(Bucket="fleet", Prefix=f"study/trips/{unit.id}/")
        keys = [entry["Key"] for entry in listing["Contents"]]
        return {Path(k).name: client.get_object(Bucket="fleet", Key=k)["Body"].read() for k in keys}

    # What SeaweedFS keeps if the receiver dies between a request's head and its body.
    client.put_object(Bucket="fleet", Key="study/trips/car-1/car-1-000002-0123abcd.mcap", Body=b"")

    with Receiver(tmp_path, "--files", f"s3://fleet/study?endpoint={endpoint}") as receiver:
        receiver.options = ()  # After a restart, the store must remember where its files are.
        three_parts_bytes = 11_000_000
        deliver(receiver, unit_count, trips_each, kills, stored, three_parts_bytes)
    assert not (receiver.root / "trips").exists()


@pytest.fixture
def s3(tmp_path, monkeypatch):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH; .ci/run shows how to install it")
    import botocore.session
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    environment = sealed_environment()
    monkeypatch.setattr("os.environ", environment)
    folder = tmp_path / "seaweedfs"
    folder.mkdir()
    keys = [{"accessKey": S3_KEY, "secretKey": S3_SECRET}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with ExitStack() as held:
        ports = {
            f"{part}.port{kind}": held.enter_context(
                socket.create_server(("127.0.0.1", 0))
            ).getsockname()[1]
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
    options = [
        *("-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-volume.minFreeSpace=0"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=32"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    client = botocore.session.Session().create_client(
        "s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1})
    )
    log = folder / "log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            ["weed", "server", *options], cwd=folder, stdout=output, stderr=output, env=environment
        )

    def bucket_made():
        assert server.poll() is None, log.read_text()
        try:
            return client.create_bucket(Bucket="fleet")
        except (BotoCoreError, ClientError):
            return None

    try:
        wait_for(bucket_made)
        yield endpoint, client
        for connection in psutil.Process(server.pid).net_connections():
            ends = filter(None, (connection.laddr, connection.raddr))
            assert all(end.ip.endswith("127.0.0.1") for end in ends)
    finally:
        server.kill()
        server.wait()
        for part in ("master", "volume", "filer", "s3"):  # No option moves these.
            port = ports[f"{part}.port.grpc"]
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)
