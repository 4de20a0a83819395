"""The `--timezone` option, for files whose times have no zone."""

from zoneinfo import ZoneInfo

import click


def _checked(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        return None if name is None else ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is no time zone; write as in Europe/Berlin") from None


timezone_option = click.option(
    "--timezone",
    metavar="ZONE",
    callback=_checked,
    help="Where it was driven, such as Europe/Berlin, for a file that does not say.",
)
