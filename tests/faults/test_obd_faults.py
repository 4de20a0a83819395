"""Adapters and cars as public bug reports describe them, against the real python-obd reader."""

from itertools import chain, islice

import pytest
from driving import only

from edge_app.config import ObdConfig
from edge_app.core.samples import Battery, Ignition, Speed
from edge_app.sensors import battery_reader, elm327_reader
from edge_app.sensors.device import DeviceError
from edge_app.sim.elm327 import Elm327Emulator


def reader(adapter, protocol="6"):
    return elm327_reader.read(ObdConfig(str(adapter.line.link), protocol=protocol))


def speeds_kmh(batches, count):
    return [speed.speed_kmh for speed in only(Speed, chain(*islice(batches, count)))]


def replying(adapter, text):
    adapter.answer = lambda request: adapter.reply(text)


def test_a_prompt_that_comes_late_is_not_taken_for_the_next_reply(stage, tmp_path):
    class SlowPrompt(Elm327Emulator):
        def reply(self, text):
            self.line.write(text.encode())
            stage.after(0.05, lambda: self.line.write(b"\r\r>"))

    assert speeds_kmh(reader(SlowPrompt(stage, tmp_path / "obd")), 3) == [50] * 3


def test_only_read_requests_are_sent_and_never_the_command_that_hangs_clones(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")

    assert speeds_kmh(reader(adapter, protocol=None), 5) == [50] * 5
    to_the_adapter = {command for command in adapter.commands if command.startswith("AT")}
    assert "ATSP0" in to_the_adapter
    assert "ATTPA0" not in to_the_adapter
    assert set(adapter.commands) - to_the_adapter <= {
        "0100",
        "0600",
        "0900",
        "010D",
        "010D1",
    }


def test_no_bad_reply_gives_a_speed_and_polling_carries_on(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")
    batches = reader(adapter)
    for text in (
        "CAN ERROR",
        "SEARCHING...\r7EC 03 7F 01 7F ",
        "7E8 03 41 0",
        "7E8",
        "7E8 03 41 0D",
        "7E8 04 41 0C 1A F8",
        "7E8 03 41 0D 10 <DATA ERROR",
        "BUFFER FULL",
        "\x00\xff?",
    ):
        assert speeds_kmh(batches, 1) == [50]
        replying(adapter, text)
        assert speeds_kmh(batches, 1) == [], text
        del adapter.answer


def test_a_frame_that_arrives_twice_counts_once(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")
    batches = reader(adapter)
    next(batches)

    replying(adapter, "7E8 03 41 0D 2A \r7E8 03 41 0D 2A ")

    assert speeds_kmh(batches, 2) == [42, 42]


def test_a_k_line_reply_with_no_checksum_is_never_a_standstill(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")
    replying(adapter, "83F110410D3204")
    batches = reader(adapter, protocol="5")
    assert speeds_kmh(batches, 1) == [50]

    replying(adapter, "83F110410D32")

    assert speeds_kmh(batches, 2) == []


def test_a_clone_that_rejects_the_reply_count_is_polled_without_it(stage, tmp_path):
    class Clone(Elm327Emulator):
        def _on_command(self, command):
            super()._on_command("unknown" if command == "010D1" else command)

    batches = reader(Clone(stage, tmp_path / "obd"))
    speeds_kmh(batches, 6)

    assert speeds_kmh(batches, 4) == [50] * 4


def test_a_failed_protocol_search_is_reported_so_that_it_is_tried_again(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")
    adapter.answers = False

    with pytest.raises(DeviceError, match="ignition"):
        next(reader(adapter, protocol=None))


def test_an_adapter_that_has_reset_itself_gives_no_speed_until_it_is_set_up_again(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")
    batches = reader(adapter)
    next(batches)
    seen = []

    adapter.line.set_fault("reset")

    with pytest.raises(DeviceError, match="no speed"):
        seen.extend(chain.from_iterable(batches))
    assert only(Speed, seen) == []


@pytest.mark.parametrize(("rpm", "running"), [(800, True), (0, False)])
def test_at_a_standstill_it_asks_whether_the_engine_runs(
    stage, tmp_path, monkeypatch, rpm, running
):
    monkeypatch.setattr(elm327_reader, "STANDSTILL_CHECK_NS", 0)
    stage.world.speed_kmh = lambda time_s: 0
    adapter = Elm327Emulator(stage, tmp_path / "obd")
    adapter.engine_rpm = rpm

    samples = list(chain(*islice(reader(adapter), 2)))

    assert bool(only(Ignition, samples)) == running
    assert [battery.volts for battery in only(Battery, samples)] == [14.1]


def test_reading_the_battery_sends_nothing_to_the_car(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")

    samples = chain(*islice(battery_reader.read(ObdConfig(str(adapter.line.link))), 2))

    assert [battery.volts for battery in samples] == [14.1]
    assert list(adapter.commands) == ["ATI", "ATPC", "ATRV"]


def test_a_silent_adapter_is_reported_without_waiting_on_python_obd(stage, tmp_path):
    adapter = Elm327Emulator(stage, tmp_path / "obd")
    adapter.line.set_fault("silent")

    with pytest.raises(DeviceError, match="no ELM327 answers"):
        next(elm327_reader.read(ObdConfig(str(adapter.line.link), baud=38400)))

    assert list(adapter.commands) == ["ATI", "ATI"]
