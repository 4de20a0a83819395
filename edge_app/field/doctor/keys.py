"""Questions that the technician answers with one key, and that give up when time runs out."""

import os
import select
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from edge_app.field.doctor.jobs import Deadline
from edge_app.field.terminal import single_keys

POLL_S = 0.02


class Keys:
    def __init__(self, fd: int, deadline: Deadline) -> None:
        self._fd, self.deadline = fd, deadline

    def ask(self, question: str, keys: str, meanwhile: Callable[[], str | None]) -> str | None:
        """One of `keys`, or whatever `meanwhile` answers first. None if nobody answers."""
        if not self.deadline.left_s:
            return None
        termios.tcflush(self._fd, termios.TCIFLUSH)  # A key typed ahead confirms nothing.
        click.echo(f"{question} ", nl=False, err=True)
        answer = None
        while self.deadline.left_s and not answer:
            answer = meanwhile()
            if not answer and select.select([self._fd], [], [], POLL_S)[0]:
                if not (typed := os.read(self._fd, 1)):
                    raise click.Abort
                key = typed.decode("ascii", "replace").lower()
                answer = key if key in keys else None
        click.echo(answer or "(no answer)", err=True)
        return answer


@contextmanager
def terminal_keys(deadline: Deadline) -> Iterator[Keys | None]:
    """None off a terminal."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        yield None
        return
    with single_keys() as fd:
        yield Keys(fd, deadline)
