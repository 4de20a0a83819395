"""FPGA frames as distance readings."""

from edge_app.core.readings import ULTRASONIC_REACH_M, ULTRASONICS
from edge_app.core.samples import Gap, LinkErrors, Sample, Source
from edge_app.core.units import SECOND_NS
from firmware_bridge.frame import FAULT, NEW_READING, NO_TARGET, RATE_HZ, Frame, FrameDecoder

# With no return the LIDAR-Lite reads 1 cm, and the HC-SR04 cannot measure under 2 cm.
LIDAR_NEAREST_CM = 6
ULTRASONIC_NEAREST_CM = 2
SAME_TARGET_CM = 100
# How much slower than ours the FPGA's clock may seem before its frames count as late.
CLOCK_SLACK = 0.25


class FrameClock:
    """Dates frames by the FPGA's clock, so that those delayed on the way are known to be old."""

    def __init__(self) -> None:
        self._arrived_ns: int | None = None
        self._time_us = 0
        self._delay_ns = 0

    def sent_ns(self, time_us: int, arrived_ns: int) -> int:
        # After a reset the step looks huge, which clears the delay, as it should.
        step_ns = (time_us - self._time_us) % 2**32 * 1000
        if self._arrived_ns is None or step_ns == 0:
            self._delay_ns = 0
        else:
            waited_ns = arrived_ns - self._arrived_ns
            forgiven_ns = int(min(waited_ns, step_ns) * CLOCK_SLACK)
            self._delay_ns = max(0, self._delay_ns + waited_ns - step_ns - forgiven_ns)
        self._arrived_ns, self._time_us = arrived_ns, time_us
        return arrived_ns - self._delay_ns


class RangeDecoder:
    def __init__(self, lidar_reach_m: float, ultrasonics: int) -> None:
        self._reach_m = lidar_reach_m
        self._ultrasonics: list[tuple[int, Source]] = list(enumerate(ULTRASONICS[:ultrasonics], 1))
        self._frames = FrameDecoder()
        self._clock = FrameClock()
        self._last: Frame | None = None
        self._lidar_cm = NO_TARGET
        self._far_target_is_real = False
        self._lost_frames = 0
        self._reported_ns = 0

    def feed(self, data: bytes, arrived_ns: int) -> list[Sample]:
        samples: list[Sample] = []
        for frame in self._frames.feed(data):
            last, self._last = self._last, frame
            if frame == last:  # A link that repeats itself has nothing new to say.
                continue
            if last and frame.sequence != (last.sequence + 1) % 256:
                self._lost_frames += _frames_between(last, frame)
            t_ns = self._clock.sent_ns(frame.time_us, arrived_ns)
            # Faults are repeated in every frame; one in ten is enough for the log.
            news = frame.status if last is None or frame.sequence % 10 == 0 else ~last.status
            faults = frame.status & news
            if not frame.status & FAULT:
                if frame.status & NEW_READING:
                    samples.append(self._lidar(frame, t_ns))
            elif faults & FAULT:
                samples.append(Gap(t_ns, "lidar", None, valid=False))
            for index, source in self._ultrasonics:
                if not frame.status & FAULT << index:
                    if frame.status & NEW_READING << index:
                        samples.append(_echo(t_ns, source, frame[2 + index]))
                elif faults & FAULT << index:
                    samples.append(Gap(t_ns, source, None, valid=False))
        if self._lost_frames or self._frames.skipped_bytes:
            samples += self._link_errors(arrived_ns)
        return samples

    def _link_errors(self, t_ns: int) -> list[Sample]:
        if t_ns - self._reported_ns < SECOND_NS:
            return []
        lost, skipped = self._lost_frames, self._frames.skipped_bytes
        self._reported_ns, self._lost_frames, self._frames.skipped_bytes = t_ns, 0, 0
        return [LinkErrors(t_ns, "lidar", lost, skipped)]

    def _lidar(self, frame: Frame, t_ns: int) -> Gap:
        cm, step_cm = frame.lidar_cm, abs(frame.lidar_cm - self._lidar_cm)
        self._lidar_cm = cm
        is_target = LIDAR_NEAREST_CM <= cm < NO_TARGET
        if is_target and cm > self._reach_m * 100:
            # Beyond its reach a reflector can still show, but so do lost-signal codes. A real
            # target wanders by centimetres; a code jumps in from nowhere and never changes.
            if step_cm:
                self._far_target_is_real = step_cm <= SAME_TARGET_CM
            is_target = self._far_target_is_real
        gap_m = cm / 100 if is_target else None
        return Gap(t_ns, "lidar", gap_m, reach_m=self._reach_m, strength=frame.strength)


def _frames_between(before: Frame, after: Frame) -> int:
    """The sequence number wraps every 2.56 s, so the FPGA's time gives the whole turns."""
    step_us = (after.time_us - before.time_us) % 2**32
    if step_us >= 2**31:  # The FPGA has restarted, and both counts with it.
        return 0
    lost = (after.sequence - before.sequence - 1) % 256
    return lost + 256 * max(0, round((step_us * RATE_HZ / 1e6 - lost) / 256))


def _echo(t_ns: int, source: Source, cm: int) -> Gap:
    gap_m = cm / 100 if ULTRASONIC_NEAREST_CM <= cm <= ULTRASONIC_REACH_M * 100 else None
    return Gap(t_ns, source, gap_m, reach_m=ULTRASONIC_REACH_M)
