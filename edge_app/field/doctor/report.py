"""The doctor's report: the install record, and the same on a terminal."""

import shutil
import textwrap

import click
from msgspec import Struct

from edge_app.field.doctor.finding import Finding, Verdict

COLOURS: dict[Verdict, str] = {"PASS": "green", "WARN": "yellow", "FAIL": "red"}


class Report(Struct, frozen=True):
    result: Verdict
    checks: list[Finding]
    duration_s: float
    software: str
    pi_model: str | None
    unit: str | None = None
    vehicle: str | None = None
    participant: str | None = None
    consent_version: str | None = None
    utc: str | None = None  # None with no time that can be trusted.
    format_version: int = 1


def show(report: Report) -> None:
    indent = len("PASS  ") + max(len(finding.check) for finding in report.checks) + 2
    width = max(20, shutil.get_terminal_size().columns - indent)

    def wrapped(text: str) -> str:
        # A port's name is there to be copied, so it is never cut.
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        return f"\n{'':{indent}}".join(lines)

    # The worst last, where a small screen still shows it.
    for finding in sorted(report.checks, key=lambda each: list(COLOURS).index(each.verdict)):
        text = finding.detail
        if finding.rate_hz is not None:
            text += f"; {finding.rate_hz:.3g} Hz, delay {finding.delay_ms} ms"
        verdict = click.style(finding.verdict, COLOURS[finding.verdict], bold=True)
        click.echo(f"{verdict}  {finding.check:<{indent - len('PASS  ')}}{wrapped(text)}")
        if finding.fix:
            click.secho(f"{'':{indent}}{wrapped(f'Fix: {finding.fix}')}", fg="cyan")
    counts = (f"{sum(f.verdict == v for f in report.checks)} {v}" for v in COLOURS)
    click.secho(f"\n{', '.join(counts)}, in {report.duration_s:.0f} s", fg=COLOURS[report.result])
