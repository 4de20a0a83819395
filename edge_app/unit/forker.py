"""The parent of the unit's readers and recorder. As its forks they share most of their memory.

It has no thread and no device, so a fork is safe, and it ends when the daemon does.
"""

import gc
import os
import signal
import socket
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import msgspec

from edge_app.unit.heap import trim_heap

MAX_REQUEST_BYTES = 256 * 1024
# Whatever is imported after a fork is scattered over the shared pages, and so copies many of them.
# Not LiteRT or python-can, whose licences should not meet python-obd's in one process.
SHARED_MODULES = (
    *(f"edge_app.sensors.{name}_reader" for name in ("mpu6050", "gps", "button", "ignition")),
    *("edge_app.sensors.child", "edge_app.sim.i2c", "edge_app.unit.recorder"),
)
FINISHED = b"."


class Request(msgspec.Struct):
    """It comes with three descriptors: the child's stdin, its stdout and its lifeline."""

    name: str
    module: str
    argument: msgspec.Raw


def prepare_to_share() -> None:
    for module in SHARED_MODULES:
        import_module(module)
    trim_heap()
    gc.freeze()  # Or each child's first collection would copy every page.


def serve() -> None:
    """Standard input is the link to the daemon."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Their ends show on their lifelines.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    _show_name("forker")
    with socket.socket(fileno=os.dup(0)) as daemon:
        while fds := socket.recv_fds(daemon, 1, 3)[1]:
            if os.fork() == 0:
                daemon.close()
                _be_child(*fds)
            for fd in fds:
                os.close(fd)


def _show_name(name: str) -> None:
    with suppress(OSError):
        Path("/proc/self/comm").write_text(name)  # For ps and top.


def _be_child(stdin: int, stdout: int, lifeline: int) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for fd, standard in (stdin, 0), (stdout, 1):
            os.dup2(fd, standard)
            os.close(fd)
        os.write(lifeline, b"%d\n" % os.getpid())
        with os.fdopen(lifeline, "rb", closefd=False) as lines:
            request = msgspec.json.decode(lines.readline(MAX_REQUEST_BYTES), type=Request)
        _show_name(request.name)
        import_module(request.module).main(bytes(request.argument))
        os.write(lifeline, FINISHED)
    except ConnectionError:  # The daemon has gone.
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    prepare_to_share()
    serve()
