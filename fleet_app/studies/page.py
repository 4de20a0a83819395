"""report.html: one file, with its style and plots inside it and every name escaped."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from fleet_app.studies.inputs import SIMULATED_STORE
from fleet_app.studies.results import REPORT_FILE


def write_page(template: str, out: Path, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader("fleet_app.studies"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, thousands="{:,}".format, data_url=data_url)
    environment.globals["simulated_store"] = SIMULATED_STORE
    page = environment.get_template(template).render(values)
    (out / REPORT_FILE).write_text(page, encoding="utf-8")


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.1f}"


def data_url(figure: Figure) -> str:
    """As an image, a plot cannot clash with another's ids."""
    svg = BytesIO()
    # With no date and no random ids, the same results give the same page.
    with matplotlib.rc_context({"svg.hashsalt": "safegap"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
