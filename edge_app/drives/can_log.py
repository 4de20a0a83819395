"""A log of the Mobileye's CAN bus, read as a drive."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from statistics import median

import can

from edge_app.config import Config, MobileyeConfig
from edge_app.core.samples import Sample, Start
from edge_app.core.units import SECOND_NS
from edge_app.drives.can_frames import read_frames
from edge_app.drives.csv_columns import MAX_DURATION_H
from edge_app.drives.drive import Drive, NotADriveError
from edge_app.errors import SafeGapError
from edge_app.sensors.mobileye import MobileyeDecoder

DISPLAY_ID, CAR_INFO_ID = 0x700, 0x760
IDS = range(DISPLAY_ID, CAR_INFO_ID + 1)

# A Mobileye sends both frames 10 to 15 times a second.
SLOWEST_PERIOD_S = 0.3
FEWEST_FRAMES, FRAMES_JUDGED = 3, 100
PLAUSIBLE_SHARE = 0.9
# On a car's own bus these ids carry diagnostic requests: a length, then one of these services.
DIAGNOSTIC_SERVICES = frozenset(b"\x01\x09\x10\x11\x14\x19\x21\x22\x23\x27\x2e\x2f\x31\x3e")

# Stamps are wall-clock time. Beyond these bounds, a step is the clock's and not the drive's.
JITTER_S, LONGEST_HOLE_S = 0.25, 600.0
# The true length of such a step is unknown, so nothing may be compared across it.
HOLE_FOR_A_STEP_NS = 2 * SECOND_NS


def read_can_log(path: Path, config: Config | None) -> Drive:
    channel = find_mobileye(path)
    mobileye = config.mobileye if config and config.mobileye else MobileyeConfig()
    notes: list[str] = []
    samples = _samples(path, channel, MobileyeDecoder(mobileye.sign_unit), notes)
    return Drive(Start(0, ("mobileye",)), samples, notes=notes)


def find_mobileye(path: Path) -> str:
    """The first channel whose frames have a Mobileye's ids, rate and content."""
    heard: defaultdict[str, list[can.Message]] = defaultdict(list)
    for frame in read_frames(path, IDS, []):
        if frame.arbitration_id in (DISPLAY_ID, CAR_INFO_ID):
            frames = heard[channel := str(frame.channel)]
            frames.append(frame)
            if len(frames) == FRAMES_JUDGED and _is_mobileye(heard.pop(channel)):
                return channel
    for channel, frames in heard.items():
        if _is_mobileye(frames):
            return channel
    raise NotADriveError(
        f"{path} has no Mobileye frames (0x700 and 0x760, about 10 a second); "
        "record the Mobileye's own bus, as `candump -l`, ASC or BLF"
    )


def _is_mobileye(frames: list[can.Message]) -> bool:
    for frame_id in (DISPLAY_ID, CAR_INFO_ID):
        own = [frame for frame in frames if frame.arbitration_id == frame_id]
        if len(own) < FEWEST_FRAMES or sum(map(_is_plausible, own)) < PLAUSIBLE_SHARE * len(own):
            return False
        if median(b.timestamp - a.timestamp for a, b in pairwise(own)) > SLOWEST_PERIOD_S:
            return False
    return True


def _is_plausible(frame: can.Message) -> bool:
    data = frame.data
    if len(data) != 8 or (1 <= data[0] <= 7 and data[1] in DIAGNOSTIC_SERVICES):
        return False
    # In 0x700, sound 7 and time of day 3 are undefined.
    return frame.arbitration_id != DISPLAY_ID or (data[0] & 7 != 7 and data[0] >> 3 & 3 != 3)


def _samples(
    path: Path, channel: str, decoder: MobileyeDecoder, notes: list[str]
) -> Iterator[Sample]:
    for t_ns, frame in _timed(_on_channel(path, channel, notes), notes):
        if t_ns > MAX_DURATION_H * 3600 * SECOND_NS:
            raise SafeGapError(f"{path} lasts over {MAX_DURATION_H} h; split it into drives")
        yield from decoder.decode(frame, t_ns)


def _on_channel(path: Path, channel: str, notes: list[str]) -> Iterator[can.Message]:
    others = 0
    for frame in read_frames(path, IDS, notes):
        if str(frame.channel) == channel:
            yield frame
        else:
            others += 1
    if others:
        notes.append(f"frames with the Mobileye's ids on other channels were left out: {others:,}")


def _timed(frames: Iterable[can.Message], notes: list[str]) -> Iterator[tuple[int, can.Message]]:
    """Each frame with its time from the first, which never runs back or leaps."""
    t_ns = steps = 0
    latest_s: float | None = None
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        if latest_s is None:
            latest_s = origin_s = frame.timestamp
            origin_ns = 0
        step_s = frame.timestamp - latest_s
        if abs(step_s) > JITTER_S and following and abs(following.timestamp - latest_s) <= JITTER_S:
            pass  # One wrong stamp between two that agree.
        elif not -JITTER_S <= step_s <= LONGEST_HOLE_S:
            steps += 1
            latest_s = origin_s = frame.timestamp
            t_ns = origin_ns = t_ns + HOLE_FOR_A_STEP_NS
        elif step_s > 0:
            latest_s = frame.timestamp
            t_ns = origin_ns + round((latest_s - origin_s) * 1e6) * 1000
        yield t_ns, frame
    if steps:
        notes.append(f"steps of the log's clock, each taken as a 2 s hole: {steps:,}")
