"""`safegap scorecard`."""

import click

scorecard = click.Command("scorecard")
