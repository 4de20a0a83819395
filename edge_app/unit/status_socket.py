"""How `safegap status` sees a running unit: JSON lines on a Unix socket in log.dir.

It goes one way. The unit reads nothing from it, so a viewer can neither steer nor stall it.
"""

import os
import socket
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from edge_app.errors import SafeGapError
from edge_app.unit.locks import is_daemon_alive
from edge_app.unit.status import Status

NAME = "status.sock"
MAX_ADDRESS_BYTES = 100
MAX_VIEWERS = 8
PATIENCE_S = 10.0  # A unit listens from just before its loop starts.


@contextmanager
def _address(log_dir: Path) -> Iterator[str]:
    """A socket's address must be short, so a deep folder is reached through its descriptor."""
    if len(os.fsencode(log_dir / NAME)) <= MAX_ADDRESS_BYTES:
        yield str(log_dir / NAME)
        return
    folder_fd = os.open(log_dir, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder_fd}/{NAME}"
    finally:
        os.close(folder_fd)


class StatusServer:
    """An idle thread takes viewers in. The loop only writes, and only while `viewers` has any."""

    def __init__(self) -> None:
        self._listener = socket.socket(socket.AF_UNIX)
        self._path: Path | None = None
        self._encode = msgspec.json.Encoder().encode
        self.viewers: deque[tuple[socket.socket, bytearray]] = deque()  # With what is unsent.

    def listen(self, log_dir: Path) -> None:
        """The caller holds the lock on `log_dir`, so a socket found there is a dead unit's."""
        path = log_dir / NAME
        if path.is_socket():
            path.unlink()
        with _address(log_dir) as address:
            self._listener.bind(address)
        self._path = path
        path.chmod(0o660)  # It tells how someone is driving.
        self._listener.listen(MAX_VIEWERS)
        threading.Thread(target=self._admit, name="status", daemon=True).start()

    def send(self, status: Status) -> None:
        line = self._encode(status) + b"\n"
        for _ in range(len(self.viewers)):
            viewer, unsent = self.viewers.popleft()
            if not unsent:  # A viewer that has fallen behind misses this one.
                unsent += line
            try:
                del unsent[: viewer.send(unsent)]
            except BlockingIOError:
                pass
            except OSError:
                viewer.close()
                continue
            self.viewers.append((viewer, unsent))

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # Wakes the thread.
        self._listener.close()
        while self.viewers:
            self.viewers.pop()[0].close()
        if self._path:
            with suppress(OSError):
                self._path.unlink()

    def _admit(self) -> None:
        with suppress(OSError):
            while True:
                viewer, _ = self._listener.accept()
                if len(self.viewers) >= MAX_VIEWERS:
                    viewer.close()
                    continue
                viewer.setblocking(False)
                # Small, so that a viewer that was suspended is soon back in the present.
                viewer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
                self.viewers.append((viewer, bytearray()))


def follow_status(log_dir: Path) -> Generator[Status, None, None]:
    """Ten a second, for as long as the unit runs."""
    decode = msgspec.json.Decoder(Status).decode
    unit, heard = f"the unit with log.dir {log_dir}", False
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(PATIENCE_S)
        try:
            with _address(log_dir) as address:
                link.connect(address)
            with link.makefile("rb") as lines:
                for line in lines:
                    if line.endswith(b"\n"):
                        heard = True
                        yield decode(line)
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            if is_daemon_alive(log_dir):
                raise SafeGapError(
                    f"{unit} is starting, or has lent its sensors to a command such as "
                    "`safegap doctor`; let that end, and try again"
                ) from None
            raise SafeGapError(
                f"no unit is running with log.dir {log_dir}; start it with `safegap run`"
            ) from None
        except PermissionError:
            raise SafeGapError(
                f"{log_dir / NAME} is closed to you; run this as the unit's user or in its group"
            ) from None
        except (TimeoutError, BlockingIOError):
            raise SafeGapError(f"{unit} does not answer; restart it") from None
        except msgspec.DecodeError:
            raise SafeGapError(f"{unit} runs another version of SafeGap; restart it") from None
        except ConnectionResetError:
            pass
    if heard:
        raise SafeGapError(f"{unit} has stopped; start it with `safegap run`")
    raise SafeGapError(f"{unit} is stopping or has {MAX_VIEWERS} viewers; close one and try again")
