"""The dashboard's map, and the page of one place."""

from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from markupsafe import Markup

from edge_app.schedule import PHASES
from fleet_app.dashboard.context import Fleet, Site, page
from fleet_app.hotspots import counts
from fleet_app.hotspots.counts import KINDS, STUDIED
from fleet_app.hotspots.roads import driven_roads, picture
from fleet_app.hotspots.styles import last_study
from fleet_app.pages.charts import GREY, RED, Spec
from fleet_app.pages.maps import RankedPlace, View, located, map_chart, ranked_layers
from fleet_app.report.marks import elapsed
from fleet_app.tables.ends import HIDDEN_END_M
from fleet_app.tables.passes import CELL_M

PACKAGE = "fleet_app.hotspots"
LEAST_SPAN_DEG = 0.03
SHARED = {"kinds": KINDS, "phases": PHASES, "cell_m": CELL_M, "hidden_end_m": HIDDEN_END_M}

router = APIRouter()


@router.get("/map")
def hotspot_map(
    request: Request, site: Site, kind: str = "", phase: str = "", view: str = ""
) -> Response:
    warehouse, area = site.warehouse, _view(view) if view else None
    kind = kind or site.cached("first kind", lambda: counts.first_kind(warehouse))
    _check(kind, phase)
    ranking, details = site.cached(
        ("hotspots", kind, phase, area), lambda: counts.hotspots(warehouse, kind, phase, area)
    )
    chosen = {"kind": kind, "phase": phase}
    rows: list[dict[str, Any]] = [
        details[p.cell] | {"ranked": p, "address": _place_address(p.cell, chosen)}
        for p in ranking.places
    ]
    places = [
        RankedPlace(
            row["latitude"],
            row["longitude"],
            f"{p.hits:,} of {p.passes:,} passes, {p.share:.1%}",
            row["address"],
            RED if p.is_hot else GREY,
        )
        for row, p in zip(rows, ranking.places, strict=True)
    ]
    layers = ranked_layers(places)
    corners = [] if places else site.cached("extent", lambda: counts.extent(warehouse))
    if corners:
        where = located(*([row[name] for row in corners] for name in ("latitude", "longitude")))
        layers = [where | {"mode": "none", "hoverinfo": "skip"}]
    plot = _map(site, layers, area) if places or corners else None
    values = {"ranking": ranking, "rows": rows, "plot": plot, "view": view, "colours": (RED, GREY)}
    study = {"is_studied": kind == STUDIED, "study": last_study(warehouse)}
    return page(request, PACKAGE, "hotspots.html", **SHARED, **chosen, **values, **study)


@router.get("/map/place")
def place(
    request: Request,
    site: Site,
    cell: Annotated[int, Query(ge=0, lt=2**63)],
    kind: str = "gap_alert",
    phase: str = "",
) -> Response:
    _check(kind, phase)
    if (found := counts.place(site.warehouse, cell, phase)) is None:
        raise HTTPException(404, "No trip went through that place.")
    trips = counts.trips_at(site.warehouse, cell, kind, phase)
    for trip in trips:
        start_s = trip["start_s"]
        trip["utc"] = start_s and datetime.fromtimestamp(start_s + trip["time_s"], UTC)
    ring = {"size": 26, "symbol": "circle-open", "color": RED, "line": {"width": 3}}
    mark = {"mode": "markers", "marker": ring, "hoverinfo": "skip"}
    plot = _map(site, [located([found["latitude"]], [found["longitude"]]) | mark], height_px=400)
    values: dict[str, Any] = {"kind": kind, "phase": phase, "cell": cell, "elapsed": elapsed}
    return page(
        request, PACKAGE, "place.html", place=found, trips=trips, plot=plot, **SHARED, **values
    )


@router.get("/map/roads.svg")
def roads(site: Site, view: str) -> Response:
    """Apart from the page, which need not wait for it, and drawn anew for each zoom."""
    area = _view(view)
    driven = site.cached("roads", lambda: driven_roads(site.warehouse))
    return Response(picture(driven, area), media_type="image/svg+xml")


def _map(site: Fleet, layers: list[Spec], view: View | None = None, height_px: int = 520) -> Markup:
    return map_chart(
        "Places on the roads that the fleet has driven",
        layers,
        tiles_url=site.tiles_url,
        roads_address="/map/roads.svg",
        view=view,
        least_span_deg=LEAST_SPAN_DEG,
        height_px=height_px,
    )


def _place_address(cell: int, chosen: dict[str, str]) -> str:
    return f"/map/place?{urlencode({'cell': cell} | chosen)}"


def _check(kind: str, phase: str) -> None:
    for name, given, known in (("kind", kind, list(KINDS)), ("phase", phase, ["", *PHASES])):
        if given not in known:
            choices = ", ".join(filter(None, known))
            raise HTTPException(400, f"There is no such {name}. Choose one of {choices}.")


def _view(text: str) -> View:
    try:
        return View.parse(text)
    except ValueError:
        raise HTTPException(400, "That is no view. Give west,south,east,north.") from None
