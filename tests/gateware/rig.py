"""The design, its three sensors, and the unit's own decoder on the far end of the UART."""

from gateware.bench import Bench
from gateware.lidar_model import LidarModel
from gateware.ultrasonic_model import UltrasonicModel

from edge_app.core.samples import Gap
from edge_app.sensors.range_link import RangeDecoder
from firmware_bridge.frame import FrameDecoder

TARGETS_M = {"lidar": 23.45, "ultrasonic_a": 1.23, "ultrasonic_b": 3.21}


class Rig(Bench):
    def __init__(self, design, clock_hz):
        super().__init__(design, clock_hz)
        self.lidar = LidarModel(self)
        self.a = UltrasonicModel(self, "a", 123)
        self.b = UltrasonicModel(self, "b", 321)
        self._decoded = (None, [])

    def frames(self):
        return FrameDecoder().feed(bytes(byte for _, byte in self.uart_bytes()))

    def gaps(self, source, from_ms=0, to_ms=1e9):
        if self._decoded[0] != self.now_us:
            decoder = RangeDecoder(lidar_reach_m=40.0, ultrasonics=2)
            samples = [
                sample
                for time_us, byte in self.uart_bytes()
                for sample in decoder.feed(bytes([byte]), round(time_us * 1000))
            ]
            self._decoded = (self.now_us, [s for s in samples if isinstance(s, Gap)])
        gaps = self._decoded[1]
        return [g for g in gaps if g.source == source and from_ms <= g.t_ns / 1e6 < to_ms]

    def told(self, source, from_ms=0, to_ms=1e9):
        """What the unit was told, without repeats: metres, "no target" or "fault"."""
        story = []
        for gap in self.gaps(source, from_ms, to_ms):
            word = "fault" if not gap.valid else "no target" if gap.gap_m is None else gap.gap_m
            if story[-1:] != [word]:
                story.append(word)
        return story

    def assert_undisturbed(self, *sources):
        """From its first result on, each was right and never missed its turn."""
        for source in sources:
            assert self.told(source) == ["fault", TARGETS_M[source]]
            times_ms = [gap.t_ns / 1e6 for gap in self.gaps(source) if gap.valid]
            ends_ms = [*times_ms[1:], self.now_us / 1000]
            longest_ms = max(end - start for start, end in zip(times_ms, ends_ms, strict=True))
            assert longest_ms < (11 if source == "lidar" else 121)
