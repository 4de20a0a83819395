"""The least that any program could do: wake on a frame and note the time. Imports nothing else."""

import os
import sys
import time


def main() -> None:
    port, frame_bytes, frames = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    fd = os.open(port, os.O_RDONLY | os.O_NOCTTY)
    woke_ns = []
    for _ in range(frames):
        os.read(fd, frame_bytes)
        woke_ns.append(time.monotonic_ns())
    print(*woke_ns)


if __name__ == "__main__":
    main()
