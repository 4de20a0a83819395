"""Starts the daemon's readers and recorder, through the forker."""

import os
import select
import signal
import socket
import sys
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING

import msgspec

from edge_app.unit.forker import FINISHED, Request, prepare_to_share, serve

if TYPE_CHECKING:
    import psutil

FORK_PATIENCE_S = 20.0
MOST_OPEN_FILES = 1024


class Child:
    """Its end of the lifeline closes when it ends, however it does."""

    def __init__(self, pid: int, lifeline: socket.socket) -> None:
        self._pid, self._lifeline = pid, lifeline

    def has_ended(self) -> bool:
        return _is_readable(self._lifeline)

    def kill(self) -> None:
        if not self.has_ended():
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        self.wait()

    def wait(self) -> bool:
        """Whether it came to the end of its work. Its ports are free once this returns."""
        said = b""
        with self._lifeline, suppress(ConnectionError):
            while more := self._lifeline.recv(1):
                said += more
        return said == FINISHED


class Forker:
    def __init__(self) -> None:
        self._lock = Lock()
        self._running: tuple[int, socket.socket] | None = None

    def fork_now(self) -> None:
        """So that it shares the caller's memory too. Only safe before the caller has a thread."""
        ours, theirs = socket.socketpair()
        prepare_to_share()
        if (pid := os.fork()) == 0:
            try:
                os.setsid()
                os.dup2(theirs.fileno(), 0)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                os.closerange(3, MOST_OPEN_FILES)
                serve()
            finally:
                os._exit(0)
        theirs.close()
        self._running = pid, ours

    def start_child(
        self, name: str, module: str, argument: object, stdin: int, stdout: int
    ) -> Child:
        """Runs `module.main(argument as JSON)`. It can block, so keep it off the alert loop."""
        request = Request(name, module, msgspec.Raw(msgspec.json.encode(argument)))
        ours, theirs = socket.socketpair()
        try:
            with theirs, self._lock:
                socket.send_fds(self._link(), [b"."], [stdin, stdout, theirs.fileno()])
            ours.settimeout(FORK_PATIENCE_S)
            if not (pid := ours.recv(32)):
                raise ChildProcessError(0, "it could not be forked")
            ours.sendall(msgspec.json.encode(request) + b"\n")
        except OSError:
            ours.close()
            self.close()  # It may be stuck. Its children carry on without it.
            raise
        ours.settimeout(None)
        return Child(int(pid), ours)

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        if self._running:
            (pid, link), self._running = self._running, None
            link.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def _link(self) -> socket.socket:
        if self._running and not _is_readable(self._running[1]):  # It never writes.
            return self._running[1]
        self._stop()
        ours, theirs = socket.socketpair()
        with theirs:
            pid = os.posix_spawn(
                sys.executable,
                [sys.executable, "-P", "-m", "edge_app.unit.forker"],
                os.environ,
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, theirs.fileno(), 0),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                ],
                setpgroup=0,  # Ctrl-C is for the daemon, which ends them all in order.
            )
        self._running = pid, ours
        return ours


def _is_readable(link: socket.socket) -> bool:
    return bool(select.select([link], [], [], 0)[0])


FORKER = Forker()


def find_child(daemon_pid: int, name: str) -> "psutil.Process":
    """For the bench and for tests."""
    import psutil

    children = psutil.Process(daemon_pid).children(recursive=True)
    return next(child for child in children if child.name() == name)
