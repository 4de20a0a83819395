"""Small extracts, drawn in metres east and north of one place."""

from xml.sax.saxutils import quoteattr

from edge_app.core.geometry import moved
from fleet_app.maps.build import build_map

ORIGIN = (48.125, 11.5)


def road(*points, **tags):
    """Roads that share a point are joined. In a tag's name, _ stands for a colon."""
    return points, {"highway": "primary"} | {k.replace("_", ":"): v for k, v in tags.items()}


def osm_xml(*roads, origin=ORIGIN):
    ids, ways = {}, []
    for number, (points, tags) in enumerate(roads, 1):
        ways.append(f'<way id="{number}">')
        ways += [f'<nd ref="{ids.setdefault(point, len(ids) + 1)}"/>' for point in points]
        ways += [f'<tag k="{key}" v={quoteattr(value)}/>' for key, value in tags.items()]
        ways.append("</way>")
    places = {number: moved(origin, *point) for point, number in ids.items() if point}
    nodes = [f'<node id="{n}" lat="{p[0]:.7f}" lon="{p[1]:.7f}"/>' for n, p in places.items()]
    # Ways first, as Overpass writes them.
    return "\n".join(['<osm version="0.6">', *ways, *nodes, "</osm>"])


def build(folder, *roads, origin=ORIGIN):
    (folder / "streets.osm").write_text(osm_xml(*roads, origin=origin))
    build_map(folder / "streets.osm", folder / "streets.map")
    return folder / "streets.map"
