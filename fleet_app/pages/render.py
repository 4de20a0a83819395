"""Renders a page from any package's templates. All text is escaped unless it is Markup."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

UNKNOWN = "\N{EN DASH}"
STATIC_FILES = {
    "style.css": Path(__file__).with_name("static") / "style.css",
    "charts.js": Path(__file__).with_name("static") / "charts.js",
    "plotly.js": Path(str(files("plotly") / "package_data/plotly.min.js")),
}


def render(package: str, template: str, **values: object) -> str:
    """`template` lies in `package`'s templates folder. It may extend page.html."""
    return _environment(package).get_template(template).render(values)


def number(value: float | None, decimals: int = 0) -> str:
    return UNKNOWN if value is None else f"{value:,.{decimals}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def utc(moment: datetime | None) -> str:
    return UNKNOWN if moment is None else f"{moment.astimezone(UTC):%Y-%m-%d %H:%M}"


def _embedded(name: str) -> Markup:
    return Markup(STATIC_FILES[name].read_text(encoding="utf-8"))


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("fleet_app.pages")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "duration": duration, "utc": utc}
    environment.globals["embedded"] = _embedded
    return environment
