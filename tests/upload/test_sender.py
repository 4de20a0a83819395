"""What a unit believes, and where its token goes."""

import json
import subprocess
import sys
from threading import Event

import msgspec
import psutil
import pytest
from upload.depot import Receiver, Unit, sealed_environment, wait_for
from upload.network import forward, mock_server

from edge_app.errors import SafeGapError
from edge_app.upload.backoff import Backoff, parse_retry_after_s
from edge_app.upload.link import Link
from edge_app.upload.protocol import PIECE_BYTES, manifest_of, sign, signing_key


def dressed_up(request):
    facts = json.loads(request.body)
    facts |= {"kind": "receipt", "name": request.path.split("/")[-1], "signature": facts["sha256"]}
    return 200, {}, json.dumps(facts).encode()


IMPOSTORS = {
    "portal": lambda request: (200, {}, b"<html>Welcome to the car park</html>"),
    "empty": lambda request: (204, {}, b""),
    "echo": lambda request: (200, {}, request.body),
    "echo of headers": lambda request: (200, {}, json.dumps(request.headers).encode()),
    "echo as a receipt": dressed_up,
    "nothing missing": lambda request: (202, {}, b'{"missing": []}'),
    "401": lambda request: (401, {}, json.dumps(request.headers).encode()),
    "500": lambda request: (500, {}, json.dumps(request.headers).encode()),
}


@pytest.mark.parametrize("kind", IMPOSTORS)
def test_no_other_answer_is_a_receipt(receiver, unit, kind):
    unit.record(1)

    def answer(request):
        beat = request.path.endswith("heartbeat")
        return forward(receiver.port, request) if beat else IMPOSTORS[kind](request)

    with mock_server(answer) as url:
        report = unit.send(url)

    assert (report.heartbeat, report.waiting, unit.receipted()) == (True, 1, [])
    assert report.problem or report.failed
    assert unit.token not in repr(report)


def test_a_true_receipt_for_other_bytes_does_not_count(receiver, unit):
    trip = unit.record(1)
    old = sign(signing_key(unit.token), "receipt", trip.name, manifest_of(trip).sha256, 2000)
    trip.write_bytes(b"new" + trip.read_bytes()[3:])

    def answer(request):
        beat = request.path.endswith("heartbeat")
        return forward(receiver.port, request) if beat else (200, {}, msgspec.json.encode(old))

    with mock_server(answer) as url:
        assert list(unit.send(url).failed) == [trip.name]
    assert unit.receipted() == []


def test_a_portal_is_no_heartbeat(unit):
    with mock_server(IMPOSTORS["portal"]) as url:
        report = unit.send(url)

    assert not report.heartbeat
    assert "captive portal" in report.problem


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(unit, status):
    unit.record(1)
    seen = []
    with (
        mock_server(seen.append) as elsewhere,
        mock_server(lambda request: (status, {"Location": elsewhere}, b"")) as url,
    ):
        report = unit.send(url)

    assert (seen, unit.receipted()) == ([], [])
    assert str(status) in report.problem


def test_the_command_sends_past_any_proxy_and_then_has_nothing_to_do(receiver, unit, safegap):
    trip, seen = unit.record(1), []
    command = "upload", "--config", unit.config(receiver.url)
    with mock_server(seen.append) as proxy:
        proxies = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], proxy)
        first = safegap(*command, "--json", env=sealed_environment() | proxies)

    assert (first.returncode, json.loads(first.stdout)["sent"], seen) == (0, [trip.name], [])
    assert safegap(*command).stdout == "Trips: 0 sent, 0 without a receipt.\n"
    unit.record(2).write_bytes(b"cut short")
    assert "1 more not sealed" in safegap(*command).stdout


@pytest.mark.parametrize(
    "url",
    [
        "http://fleet.invalid",
        "http://127.0.0.1.invalid",
        "ftp://localhost",
        "https://a:pw@x.invalid",
    ],
)
def test_an_unsafe_url_is_refused_before_any_connection(url):
    with pytest.raises(SafeGapError, match=r"upload\.url is") as error:
        Link(url, "car", "token")
    assert "pw" not in str(error.value)


def test_an_upload_resumes_where_it_was_cut(receiver, unit):
    unit.record(1, 5 * PIECE_BYTES)
    pieces, allowed = [], 3

    def answer(request):
        if len(pieces) >= allowed:
            return None
        if request.method == "PUT":
            pieces.append(request.path)
        return forward(receiver.port, request)

    with mock_server(answer) as url:
        assert unit.send(url).waiting == 1
        allowed = 100
        assert unit.send(url).waiting == 0

    assert len(pieces) == len(set(pieces)) == 5
    assert receiver.stored(unit) == unit.trips()


def test_bad_trips_do_not_block_the_rest(receiver, unit):
    too_big, cursed, deleted, good = unit.record(1, 2_000_001), *map(unit.record, (2, 3, 4))
    foreign = unit.record(5).rename(good.with_name("other-000001-00000000.mcap"))

    def answer(request):
        if cursed.name in request.path:
            deleted.unlink(missing_ok=True)
            return 500, {}, b""
        return forward(receiver.port, request)

    with mock_server(answer) as url:
        report = unit.send(url)

    assert report.sent == [good.name]
    assert set(report.failed) == {too_big.name, cursed.name, foreign.name}


def test_retry_after_is_waited_out(unit):
    with mock_server(lambda request: (429, {"Retry-After": "40"}, b"")) as url:
        unit.send(url)

    assert [40 < wait_s <= 44 for wait_s in unit.waits.asked_s] == [True] * 3


def test_retry_after_needs_no_clock_and_has_a_bound():
    date = "Mon, 01 Jan 2001 10:00:00 GMT"
    values = ["Mon, 01 Jan 2001 10:02:00 GMT", "9" * 400, "-5", "soon", ""]

    assert [parse_retry_after_s(value, date) for value in values] == [120, 3600, 0, 0, 0]


def test_back_off_doubles_to_a_bound_with_jitter():
    backoff = Backoff(1, 8)
    ceilings_s = [1, 2, 4, 8, 8, 8]
    delays_s = [backoff.delay_s() for _ in ceilings_s]

    assert all(c / 2 <= d <= c for d, c in zip(delays_s, ceilings_s, strict=True))
    assert len(set(delays_s)) == 6


def test_the_time_bound_ends_a_request_that_hangs(unit, safegap):
    release = Event()
    with mock_server(lambda request: release.wait() and None) as url:
        result = safegap("upload", "--config", unit.config(url), "--seconds", "0.3")
        release.set()

    assert (result.returncode, result.stderr) == (
        1,
        "safegap: the 0.3 s ran out; run it again to resume\n",
    )


def test_the_service_gives_way_and_sends_a_trip_sealed_later(receiver, unit):
    command = [sys.executable, "-m", "edge_app", "upload", "--watch", "--json", "--config"]
    with subprocess.Popen([*command, unit.config(receiver.url)], stdout=subprocess.PIPE) as service:
        try:
            assert json.loads(service.stdout.readline())["heartbeat"]
            assert psutil.Process(service.pid).nice() == 19
            unit.record(1)
            wait_for(unit.receipted)
        finally:
            service.terminate()
    assert service.returncode == 0


def test_a_bad_token_file_is_not_quoted(receiver, unit, safegap):
    config = unit.config(receiver.url)
    (unit.folder / "token").write_text(f"token = {unit.token}")

    result = safegap("upload", "--config", config)

    assert "holds no token" in result.stderr
    assert unit.token not in result.stderr


def test_https_needs_a_trusted_certificate_for_the_right_name(tmp_path, safegap):
    def certify(name, *options):
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new.split(), *files, *options], cwd=tmp_path, check=True)
        return tmp_path / f"{name}.pem"

    ca, stranger = (certify(n, "-addext", "keyUsage=critical,keyCertSign") for n in ("ca", "other"))
    cert = certify(
        *("fleet", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"),
        *("-addext", "basicConstraints=CA:FALSE"),
    )
    with Receiver(tmp_path, "--tls-cert", cert, "--tls-key", tmp_path / "fleet.key") as receiver:
        unit = Unit(tmp_path / "car", "car", receiver.registry.add_token("car"))
        unit.record(1, 600_000)
        wrong_name = receiver.url.replace("127.0.0.1", "localhost")
        for url, trusted in [(receiver.url, None), (receiver.url, stranger), (wrong_name, ca)]:
            assert "certificate is not trusted" in unit.send(url, trusted).problem
        assert receiver.stored(unit) == {}

        result = safegap("upload", "--config", unit.config(receiver.url, f'ca_file = "{ca}"'))

        assert result.returncode == 0, result.stderr
        assert receiver.stored(unit) == unit.trips()
