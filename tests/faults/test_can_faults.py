import errno
from itertools import chain, islice
from threading import Event
from types import SimpleNamespace

import can
import pytest
from driving import only

from edge_app.config import MobileyeConfig
from edge_app.core.samples import Camera, LinkErrors, Note
from edge_app.sensors import mobileye_reader
from edge_app.sensors.device import DeviceError

HEADWAY = can.Message(
    arbitration_id=0x700, data=bytes.fromhex("0000190100800001"), is_extended_id=False
)
BUS_OFF = can.Message(arbitration_id=0x40, is_error_frame=True, is_extended_id=False)


class ScriptedBus:
    """Gives each (milliseconds later, message or error) in turn, on a clock of its own."""

    def __init__(self, monkeypatch, script):
        self.now_ns, self._script = 0, iter(script)
        clock = SimpleNamespace(monotonic_ns=lambda: self.now_ns)
        monkeypatch.setattr(mobileye_reader, "time", clock)
        monkeypatch.setattr(can, "Bus", lambda *args, **options: self)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def recv(self, timeout_s):
        later_ms, message = next(self._script)
        self.now_ns += later_ms * 1_000_000
        if isinstance(message, OSError):
            raise can.CanOperationError("Error receiving", message.errno) from message
        return message


def read(monkeypatch, script, batches):
    ScriptedBus(monkeypatch, script)
    return list(chain(*islice(mobileye_reader.read(MobileyeConfig()), batches)))


@pytest.mark.parametrize(("number", "words"), [(errno.ENETDOWN, "down"), (errno.ENOBUFS, "buffer")])
def test_a_failing_socket_ends_the_reader_with_what_to_check(monkeypatch, number, words):
    with pytest.raises(DeviceError, match=f"can0: .*{words}.*500000 bit/s.*crystal"):
        read(monkeypatch, [(66, HEADWAY), (1, OSError(number, "failed"))], 2)


def test_a_storm_of_error_frames_gives_one_note_a_second(monkeypatch):
    notes = read(monkeypatch, [(1, BUS_OFF)] * 1500, 2)

    assert [note.t_ns // 1_000_000 for note in only(Note, notes)] == [1, 1001]
    assert "bus is off" in notes[0].text
    assert "crystal" in notes[0].text


def test_a_dropped_burst_is_counted(monkeypatch):
    samples = read(monkeypatch, [*[(66, HEADWAY)] * 3, (266, HEADWAY)], 3)

    assert [errors.lost_frames for errors in only(LinkErrors, samples)] == [1]


def test_frames_that_were_held_up_are_not_passed_off_as_new(monkeypatch):
    script = [(66, HEADWAY), (2000, HEADWAY), *[(1, HEADWAY)] * 29, (66, HEADWAY)]

    cameras = only(Camera, read(monkeypatch, [(66, HEADWAY), *script], 2))

    assert [camera.t_ns // 1_000_000 for camera in cameras] == [132, 2227]


def test_a_bus_with_other_traffic_only_is_reported(monkeypatch):
    other = can.Message(arbitration_id=0x1A0, data=bytes(8), is_extended_id=False)

    with pytest.raises(DeviceError, match="no Mobileye frames"):
        read(monkeypatch, [(10, other)] * 400, 1)


def test_nor_are_those_that_meet_a_newly_opened_bus(monkeypatch):
    script = [(100, HEADWAY), *[(1, HEADWAY)] * 40, (66, HEADWAY)]

    assert [c.t_ns for c in only(Camera, read(monkeypatch, script, 1))] == [206_000_000]


def test_a_camera_that_is_off_with_the_car_is_waited_for(monkeypatch):
    bus, driven = ScriptedBus(monkeypatch, [(250, None)] * 300), Event()
    reader = mobileye_reader.read(MobileyeConfig(), driven)

    assert list(islice(reader, 240)) == [[]] * 240
    assert bus.now_ns == 60 * 10**9
    driven.set()
    with pytest.raises(DeviceError, match="no Mobileye frames"):
        next(reader)
