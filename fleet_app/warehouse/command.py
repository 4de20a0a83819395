"""The warehouse's commands. Each imports its work only when run, as it needs an extra."""

import click


@click.command()
def ingest() -> None:
    """Add waiting uploads, and any files that you name, to the tables."""
    raise click.ClickException("not written yet")


query = what_if = ingest
