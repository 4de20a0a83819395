"""A technician at an interactive shell, in a terminal of 80 by 24."""

import os
import re
import select
import subprocess
import termios
import time
import tty
from pathlib import Path

PATIENCE_S = 120
PROMPT = r"\[status (\d+)\] "
ESCAPES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\r")
# A test run in the background would hand down an ignored Ctrl-C.
LOGIN = ("env", "--default-signal", "setsid", "--ctty", "--wait", "bash", "--norc", "--noediting")


class Shell:
    """`inside` is a command that the shell runs under. `idle` passes a moment of waiting."""

    def __init__(self, inside, folder, environment, idle=lambda: time.sleep(0.02)):
        self._idle, self._bytes, self._from = idle, b"", 0
        self._fd, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (24, 80))
        self._process = subprocess.Popen(
            [*inside, *LOGIN],
            cwd=folder,
            env=environment | {"TERM": "xterm", "PS1": "[status $?] ", "HISTFILE": ""},
            **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        )
        self._terminal = terminal
        self.sees(PROMPT)

    @property
    def screen(self):
        return ESCAPES.sub("", self._bytes.decode(errors="replace"))

    def type(self, keys):
        os.write(self._fd, keys.encode())

    def press(self, key):
        """A key that is pressed before the command listens for single keys is dropped."""
        self.wait_for(lambda: not termios.tcgetattr(self._terminal)[tty.LFLAG] & termios.ICANON)
        self.type(key)

    def wait_for(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline_s, self.screen[-3000:]
            self._idle()
            while select.select([self._fd], [], [], 0)[0]:
                self._bytes += os.read(self._fd, 65536)
        return result

    def sees(self, words, then=""):
        """Fails at once if the command ends without showing them."""
        either = re.compile(f"{words}|(?P<ended>{PROMPT.replace('(', '(?:')})")
        found = self.wait_for(lambda: either.search(self.screen, self._from))
        assert not found["ended"], self.screen[-3000:]
        self._from = found.end()
        self.type(then)
        return found

    def attempt(self, command, attend=lambda: None):
        start = self._from
        self.type(f"{command}\n")
        attend()
        prompt = self.sees(PROMPT)
        return int(prompt[1]), self.screen[start : prompt.start()]

    def run(self, command, attend=lambda: None):
        status, said = self.attempt(command, attend)
        assert status == 0, said
        return said

    def close(self):
        os.close(self._fd)
        os.close(self._terminal)
        self._process.kill()
        self._process.wait()


def commission(shell, lengths, board_away: Path, buttons: Path, pins: Path):
    """Answers `safegap commission` up to the hand-over's first signal."""
    for length in lengths:
        shell.sees(r"\]?: $", f"{length}\n")
    shell.sees("on the board:", "\n")
    shell.sees("take the board away")
    board_away.touch()
    shell.sees("> +clear", "\n")
    shell.sees("at rest:", "\n")
    shell.sees("Put the board back")
    board_away.unlink()
    shell.press(" ")

    named = []

    def newly_lit():
        levels = dict(line.split(",")[1:] for line in pins.read_text().splitlines())
        return [name for name, level in levels.items() if level == "1" and name not in named]

    for _ in range(3):
        shell.sees("Which LED is lit")
        named += shell.wait_for(newly_lit)
        shell.press(named[-1][0])
    shell.sees("buzzer beep")
    shell.press("y")
    for _ in range(2):
        (buttons / shell.sees(r"Tap the (\w+) button")[1].lower()).touch()
    shell.sees("signed consent form", "y\n")
    shell.sees(r"Ready\?")


def play_signals(shell):
    shell.type("\n")
    while True:
        number, total = shell.sees(r"(\d+)/(\d+)  ", "\n").group(1, 2)
        if number == total:
            return
