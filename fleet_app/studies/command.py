"""`safegap study`. Each study imports its work only when run, as it needs extras."""

import click

from fleet_app.lazy_group import LazyGroup

NAMES = ("profiling", "zones", "harsh_events", "actions", "locations")


@click.group(
    cls=LazyGroup,
    places={name.replace("_", "-"): f"studies.{name}.command:{name}" for name in NAMES},
)
def study() -> None:
    """Repeat a published experiment on your data."""
