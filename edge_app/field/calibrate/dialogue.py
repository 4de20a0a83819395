"""The two ways to be guided: at a terminal, or by options alone."""

import os
import select
import time
from collections.abc import Iterator
from typing import Literal, Protocol, TypeAlias

import click
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from edge_app.field.calibrate.findings import Finding, Step
from edge_app.field.calibrate.lengths import Length
from edge_app.field.terminal import single_keys

Choice: TypeAlias = Literal["take", "skip", "redo", "give up"]

PATIENCE_S = 5.0
COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "red", "SKIP": "dim"}


class Dialogue(Protocol):
    @property
    def is_attended(self) -> bool: ...

    def say(self, text: str, heading: bool = False) -> None: ...

    def ask_m(self, question: str, kind: Length, default_m: float | None) -> float | None:
        """None: skip the step."""

    def confirm(self, question: str) -> bool: ...

    def follow(self, findings: Iterator[Finding]) -> tuple[Choice, Finding]:
        """Only a good finding can be taken."""

    def show(self, step: Step) -> None: ...


class Unattended:
    """Takes the first good finding, and gives up if none comes."""

    is_attended = False

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def say(self, text: str, heading: bool = False) -> None:
        if heading:
            click.echo(f"{text}...", err=True)

    def ask_m(self, question: str, kind: Length, default_m: float | None) -> float | None:
        return default_m

    def confirm(self, question: str) -> bool:
        return False

    def follow(self, findings: Iterator[Finding]) -> tuple[Choice, Finding]:
        deadline_s = time.monotonic() + PATIENCE_S
        while not (finding := next(findings)).is_good:
            if time.monotonic() > deadline_s and finding.state != "waiting":
                return "give up", finding
        return "take", finding

    def show(self, step: Step) -> None:
        if not self._as_json:
            click.echo(f"{step.result}  {step.name}: {step.text}")


class Terminal:
    is_attended = True

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False)

    def say(self, text: str, heading: bool = False) -> None:
        self._console.print(f"\n{text}" if heading else text, style="bold" if heading else None)

    def ask_m(self, question: str, kind: Length, default_m: float | None) -> float | None:
        default = None if default_m is None else kind.show(default_m)
        while (answer := click.prompt(question, default).strip()).lower() not in ("s", "skip"):
            try:
                return kind.parse_m(answer)
            except ValueError as error:
                self._console.print(str(error), style="red")
        return None

    def confirm(self, question: str) -> bool:
        return click.confirm(question)

    def follow(self, findings: Iterator[Finding]) -> tuple[Choice, Finding]:
        with single_keys() as fd, Live(console=self._console, auto_refresh=False) as live:
            while True:
                finding = next(findings)
                keys = "Enter: accept   " if finding.is_good else ""
                view = _line(">", str(finding), "green" if finding.is_good else "yellow")
                view.add_row("", Text(f"{keys}r: redo   s: skip   Ctrl-C: stop", "dim"))
                live.update(view, refresh=True)
                if choice := _choice(fd, finding):
                    live.update(_line(">", str(finding), "dim"), refresh=True)
                    return choice, finding

    def show(self, step: Step) -> None:
        self._console.print(_line(step.result, f"{step.name}: {step.text}", COLOURS[step.result]))


def _line(mark: str, text: str, style: str) -> Table:
    line = Table.grid(padding=(0, 2))
    line.add_row(Text(mark, f"bold {style}"), Text(text, style if mark == ">" else ""))
    return line


def _choice(fd: int, finding: Finding) -> Choice | None:
    if not select.select([fd], [], [], 0)[0]:
        return None
    key = os.read(fd, 32).lower()
    if key in (b"", b"\x04"):  # The terminal has gone, or Ctrl-D.
        raise click.Abort
    if key in (b"\n", b"\r", b"\r\n", b"\n\n"):
        return "take" if finding.is_good else None
    choices: dict[bytes, Choice] = {b"s": "skip", b"r": "redo"}
    return choices.get(key.strip())
