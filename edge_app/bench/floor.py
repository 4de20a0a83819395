"""The least that any program could do: wake on a frame, and move the pins as the unit does."""

import os
import sys
from contextlib import closing

from edge_app.unit.pins import PinName, TracePins
from firmware_bridge.frame import FRAME_BYTES


def main() -> None:
    port, trace, frames = sys.argv[1], sys.argv[2], int(sys.argv[3])
    fd = os.open(port, os.O_RDONLY | os.O_NOCTTY)
    lit: PinName = "green"
    dark: PinName = "amber"
    with closing(TracePins(trace)) as pins:
        for _ in range(frames):
            os.read(fd, FRAME_BYTES)
            pins.write(lit, False)
            pins.write(dark, True)
            lit, dark = dark, lit


if __name__ == "__main__":
    main()
